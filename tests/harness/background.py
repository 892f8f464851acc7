"""The thread in which the stand-ins' servers run, and what they share."""

import asyncio
import json
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from threading import Thread

from starlette.requests import Request

from app.playground.loopback import listen, serving, url_of


@dataclass(eq=False)
class Received:
    """A request that a stand-in got."""

    method: str
    path: str
    query: dict
    headers: dict = field(repr=False)
    raw: bytes = field(repr=False)
    at: float
    status: int | None = None  # None until it is answered
    cancelled: bool = False  # the caller hung up first

    @classmethod
    async def read(cls, scope, receive, clock):
        request = Request(scope, receive)
        raw = await request.body()
        return cls(
            request.method, scope["path"], dict(request.query_params), dict(request.headers), raw, clock()
        )

    @cached_property
    def json(self):
        try:
            return json.loads(self.raw)
        except ValueError:
            return None


class Background:
    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="stand-ins", daemon=True)
        self._stopping = []
        self._thread.start()

    @contextmanager
    def serve(self, app):
        """Yields the app's URL."""
        listener, stack = listen(), AsyncExitStack()
        self._submit(stack.enter_async_context(serving(app, listener))).result()
        try:
            yield url_of(listener)
        finally:
            # uvicorn takes a fifth of a second to stop, which the next test need not wait for.
            self._stopping.append(self._submit(stack.aclose()))

    def close(self):
        for stopping in self._stopping:
            stopping.result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)
