"""Reads the dates and times that a model gives a tool."""

import re
import unicodedata
from datetime import date, datetime, tzinfo

from app.errors import ToolError


def read_time(when: str, zone: tzinfo, day: date) -> tuple[datetime, bool]:
    """A naive local time, and whether it had a time of day. A bare time of day falls on `day`."""
    when = _as_iso(when) if names_a_day(when) else f"{day}T{_as_iso(when)}"
    try:
        moment = datetime.fromisoformat(when)
    except ValueError:
        raise ToolError("Nothing done: a time must look like 2027-03-01T08:00.") from None
    if not 1900 < moment.year < 2100:
        raise ToolError("Nothing done: the year must be a Western one, before 2100.")
    # A model is told only the local time, so its Z is a habit and no conversion.
    if moment.tzinfo is not None and not when.endswith("Z"):
        moment = moment.astimezone(zone)
    has_time = len(when) > len("2027-03-01")
    return moment.replace(tzinfo=None, microsecond=0), has_time


def names_a_day(when: str) -> bool:
    return bool(when) and not re.fullmatch(r"\d\d:\d\d(:\d\d)?", _as_iso(when))


def _as_iso(when: str) -> str:
    narrow = unicodedata.normalize("NFKC", when).replace("/", "-")
    return re.sub(r"(?<![\d.])\d(?![\d.])", r"0\g<0>", narrow)
