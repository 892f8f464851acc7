"""One clock for the test, the stand-ins and the bot's process, which can run fast and jump."""

import asyncio
import mmap
import selectors
import struct
import time
from datetime import datetime
from zoneinfo import ZoneInfo

_LAYOUT = struct.Struct("ddd")  # the wall clock's offset, the steady clock's offset, the speed
_NOTICE_SECONDS = 0.02  # how soon a sleeper notices that the clock was changed


class SharedClock:
    """Lives in a mapped file, and counts from `time.monotonic`, which all processes share."""

    def __init__(self, path):
        self.path = path
        if not path.exists():
            path.write_bytes(_LAYOUT.pack(time.time() - time.monotonic(), 0, 1))
        with path.open("r+b") as file:
            self._memory = mmap.mmap(file.fileno(), _LAYOUT.size)

    def __call__(self):
        wall, _, speed = self._read()
        return wall + time.monotonic() * speed

    def steady(self):
        _, steady, speed = self._read()
        return steady + time.monotonic() * speed

    @property
    def speed(self):
        return self._read()[2]

    @speed.setter
    def speed(self, new):
        wall, steady, old = self._read()
        shift = time.monotonic() * (old - new)
        self._memory[:] = _LAYOUT.pack(wall + shift, steady + shift, new)

    def set(self, when):
        if isinstance(when, str):
            when = datetime.fromisoformat(when)
        if isinstance(when, datetime):
            when = when.replace(tzinfo=when.tzinfo or ZoneInfo("Asia/Taipei")).timestamp()
        self.jump(when - self())

    def jump(self, seconds):
        wall, steady, speed = self._read()
        self._memory[:] = _LAYOUT.pack(wall + seconds, steady, speed)

    def skip(self, seconds):
        wall, steady, speed = self._read()
        self._memory[:] = _LAYOUT.pack(wall + seconds, steady + seconds, speed)

    def sleep(self, seconds):
        for nap in self._naps(seconds):
            time.sleep(nap)

    async def pause(self, seconds):
        for nap in self._naps(seconds):
            await asyncio.sleep(nap)

    def _naps(self, seconds):
        end = self.steady() + seconds
        while (left := end - self.steady()) > 0:
            yield min(left / self.speed, _NOTICE_SECONDS)

    def _read(self):
        # Two equal reads cannot have caught another process halfway through a write.
        while (raw := self._memory[:]) != self._memory[:]:
            pass
        return _LAYOUT.unpack(raw)


class _ScaledSelector(selectors.DefaultSelector):
    def __init__(self, clock):
        super().__init__()
        self._clock = clock

    def select(self, timeout=None):
        return super().select(timeout and min(timeout / self._clock.speed, _NOTICE_SECONDS))


class ScaledLoop(asyncio.SelectorEventLoop):
    """Every sleep and time-out follows the shared clock, so the product needs no flag for tests."""

    def __init__(self, clock):
        self._clock = clock
        super().__init__(_ScaledSelector(clock))

    def time(self):
        return self._clock.steady()
