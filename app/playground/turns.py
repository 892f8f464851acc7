"""Keeps each turn's steps in memory, and works out what every cleaning stage changed."""

from difflib import SequenceMatcher
from itertools import takewhile

from app.events import TraceStep
from app.playground.standin import Json

KEPT_TURNS = 200
_COMPARED_CHARACTERS = 2000  # matching is quadratic, and it runs on the bot's own event loop


class Turns:
    def __init__(self) -> None:
        self.steps: dict[str, list[Json]] = {}  # by the id of the question
        self.modelled: set[str] = set()  # outlives the steps, so that a replay never loses its label

    def record(self, step: TraceStep) -> None:
        self.modelled.add(step.message_id)
        steps = self.steps.setdefault(step.message_id, [])
        shown: Json = {"kind": step.kind, "title": step.title, "text": step.text}
        if step.kind == "clean":
            earlier = [one["text"] for one in steps if one["kind"] in ("model", "clean")]
            shown["changes"] = changes(earlier[-1] if earlier else step.text, step.text)
        steps.append(shown)
        if len(self.steps) > KEPT_TURNS:
            del self.steps[next(iter(self.steps))]


def changes(before: str, after: str) -> list[tuple[str, str]]:
    """Runs of text that were "kept", "removed" or "added", in order."""
    # The end goes first: reasoning comes before the answer, and may well begin with the same words.
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(reversed(before), reversed(after), strict=False))
    tail = after[len(after) - len(list(alike)) :]
    before, after = before.removesuffix(tail), after.removesuffix(tail)
    runs = [("removed", before), ("added", after)]
    if max(len(before), len(after)) <= _COMPARED_CHARACTERS:
        runs = []
        for verb, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
            if verb == "equal":
                runs.append(("kept", before[start:end]))
            else:
                runs += [("removed", before[start:end]), ("added", after[new_start:new_end])]
    return [(fate, text) for fate, text in [*runs, ("kept", tail)] if text]
