"""Background tasks that are neither garbage-collected nor allowed to fail unseen."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import structlog

from app.logs import locate

log = structlog.get_logger()


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    async def finish(self, seconds: float) -> None:
        """Wait that long for the tasks, and for those that they spawn; then cancel the rest."""
        now = asyncio.get_running_loop().time
        deadline = now() + seconds
        while self._running and now() < deadline:
            await asyncio.wait(self._running, timeout=deadline - now())
        for task in self._running:
            task.cancel()
        if self._running:
            await asyncio.wait(self._running, timeout=0.5)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("task_failed", error=locate(error))
