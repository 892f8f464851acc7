"""Notices when models grow wordier, which is how a changed model or a wordy fallback first shows."""

from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import median

from app.events import DAY, MINUTE, Clock, Report
from app.store import Database
from app.wording import alerts as wording

RECENT_CALLS = 10
FACTOR = 3
UNWATCHED = frozenset({"check", "probe", "speech"})
_LEAST_HISTORY = 20
_LONGEST_REACH = 120 * DAY  # the recent calls, or an open alarm, can themselves span weeks
MOST_HISTORY = 2000


def usual_output(calls: Sequence[tuple[float, int]], drifting_since: float | None) -> float | None:
    """The median of the week before the recent calls, or further back to find enough. Latest first."""
    # Calls since an alarm began are left out, or they would become the usual and pass for a recovery.
    earlier = [call for call in calls[RECENT_CALLS:] if drifting_since is None or call[0] <= drifting_since]
    if not earlier:
        return None
    end = calls[RECENT_CALLS - 1][0] if drifting_since is None else earlier[0][0]
    in_week, in_month = (sum(at >= end - days * DAY for at, _ in earlier) for days in (7, 30))
    if in_month < _LEAST_HISTORY:
        return None
    return median(tokens for _, tokens in earlier[: max(in_week, _LEAST_HISTORY)])


class Drift:
    def __init__(self, database: Database, clock: Clock, report: Report) -> None:
        self._database, self._clock, self._report = database, clock, report
        self._recent: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=RECENT_CALLS))
        self._calm: dict[str, tuple[float, float]] = {}  # the usual output, and until when to trust it

    def needs_a_look(self, purpose: str, output_tokens: int) -> bool:
        """Most calls are settled from memory."""
        if purpose in UNWATCHED or not output_tokens:
            return False
        self._recent[purpose].append(output_tokens)
        usual, until = self._calm.get(purpose, (0, 0))
        return self._clock() > until or median(self._recent[purpose]) >= FACTOR * usual

    async def look(self, purpose: str) -> None:
        key, now = f"drift:{purpose}", self._clock()
        calls, incident = await self._database.run(
            lambda tx: (tx.usage.outputs(purpose, now - _LONGEST_REACH, MOST_HISTORY), tx.alerts.get(key))
        )
        recent = calls[:RECENT_CALLS]
        usual = usual_output(calls, incident.first_at if incident and incident.active else None)
        if usual is None:
            self._report(key, None)  # with nothing left to compare with, this is the new usual
            return
        latest = median(tokens for _, tokens in recent)
        if latest >= FACTOR * usual:
            self._calm.pop(purpose, None)
            self._report(key, wording.DRIFT.format(purpose=purpose, recent=latest, usual=usual))
        else:
            self._recent[purpose] = deque((tokens for _, tokens in reversed(recent)), maxlen=RECENT_CALLS)
            self._calm[purpose] = usual, now + 10 * MINUTE
            self._report(key, None)
