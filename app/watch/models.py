"""Hears of every model call: records it, bounds the day's bill, and raises the chain's alerts."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

import structlog

from app.config import Settings
from app.events import Clock, ModelCall, Report
from app.llm.chain import Observer, OverBudget, RequestResult
from app.llm.faults import NEEDS_MAINTAINER, ModelFault
from app.llm.health import PROBE, Health
from app.store import Database
from app.tasks import Tasks
from app.trace import note
from app.watch.check_scenes import Stage
from app.watch.drift import Drift
from app.watch.questions import note_call
from app.wording import alerts as wording

_ANSWERS_BEFORE_ALERT = 3  # in a row from a fallback, while the primary is still being tried

log = structlog.get_logger()


def explain(model: str, fault: ModelFault) -> str:
    return wording.FAULT.format(model=model, cause=wording.CAUSES[fault.kind], detail=fault.detail).strip()


class ModelWatch(Observer):
    def __init__(
        self, settings: Settings, database: Database, tasks: Tasks, clock: Clock, report: Report, stage: Stage
    ) -> None:
        self.stage = stage  # for the models' checks
        self._settings, self._database, self._tasks = settings, database, tasks
        self._clock, self._report = clock, report
        self._drift = Drift(database, clock, report)
        self._day_start = self._tokens_today = 0.0
        self._reserved = 0
        self._released = asyncio.Event()
        self._fallback_streak = 0

    def day_start(self) -> float:
        now = datetime.fromtimestamp(self._clock(), self._settings.timezone)
        return now.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()

    async def recount(self) -> None:
        """The store also knows what was spent before a restart, and by other processes."""
        start, before = self.day_start(), self._tokens_today
        stored = await self._database.run(lambda tx: tx.usage.tokens_since(start))
        spent_meanwhile = max(self._tokens_today - before, 0)
        self._day_start, self._tokens_today = start, stored + spent_meanwhile

    def within_budget(self) -> bool:
        if (start := self.day_start()) != self._day_start:
            self._day_start, self._tokens_today = start, 0
        used, limit = int(self._tokens_today), self._settings.daily_token_limit
        self._report("token_limit", None if used < limit else wording.TOKENS.format(used=used, limit=limit))
        return used < limit

    @asynccontextmanager
    async def reserving(self, tokens: int) -> AsyncIterator[None]:
        """Hold tokens for one request, so that a burst cannot spend the same remainder many times over.

        What does not fit beside the requests under way waits for their real cost. Raises `OverBudget`.
        """
        limit = self._settings.daily_token_limit
        while (
            self.within_budget() and self._reserved and self._tokens_today + self._reserved + tokens > limit
        ):
            self._released.clear()
            await self._released.wait()
        if self._tokens_today >= limit:
            raise OverBudget
        self._reserved += tokens
        try:
            yield
        finally:
            self._reserved -= tokens
            self._released.set()

    def called(self, call: ModelCall) -> None:
        now = self._clock()
        self._tokens_today += call.tokens.input + call.tokens.output
        self._database.defer(lambda tx: tx.usage.record(call, now))
        note_call(call)
        if call.purpose == PROBE and call.outcome == "ok":  # no question may reach it for days
            is_primary = call.model == self._settings.models[0].label
            self._report("fallback" if is_primary else f"model:{call.model}", None)
        if self._drift.needs_a_look(call.purpose, call.tokens.output):
            self._tasks.spawn(self._drift.look(call.purpose))

    def settled(self, result: RequestResult, chain: Sequence[Health]) -> None:
        for model, fault in result.faults.items():
            log.warning("model_failed", model=model, fault=str(fault))
            if fault.detail:
                note(f"{model} had failed with {fault.detail}")
        refusals = [explain(*pair) for pair in result.faults.items() if pair[1].kind == "moderation"]
        if refusals or result.answered_by:
            self._report("moderation", "\n".join(refusals) or None)
        if result.answered_by is None:
            if all(fault.kind != "moderation" for fault in result.faults.values()):
                self._report("models_down", "\n".join(explain(*pair) for pair in result.faults.items()))
            return
        self._report("models_down", None)
        self._report(f"model:{result.answered_by.model.label}", None)
        primary, *fallbacks = chain
        self._watch_primary(primary, result)
        for label in (health.model.label for health in fallbacks):
            if label in result.faults and result.faults[label].kind in NEEDS_MAINTAINER:
                self._report(f"model:{label}", explain(label, result.faults[label]))

    def _watch_primary(self, primary: Health, result: RequestResult) -> None:
        if result.answered_by is primary:
            self._fallback_streak = 0
            self._report("fallback", None)
        elif (
            fault := result.faults.get(primary.model.label) or primary.last_fault
        ) and fault.kind != "moderation":
            self._fallback_streak += 1
            if primary.skipped or fault.kind == "rejected" or self._fallback_streak >= _ANSWERS_BEFORE_ALERT:
                self._report("fallback", explain(primary.model.label, fault))
