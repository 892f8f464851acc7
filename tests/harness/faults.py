"""Sits in front of the stand-in LINE: records every call, and spoils those that a test asks it to."""

import json
from dataclasses import dataclass

from starlette.requests import ClientDisconnect
from starlette.responses import Response

from tests.harness.background import Received


@dataclass
class Fault:
    path: str
    times: int | None  # None: until mended
    delay: float = 0
    accepted: bool = False  # LINE acts on the call before the fault strikes
    drop: bool = False
    status: int | None = None
    body: dict | bytes | None = None
    headers: dict | None = None


class FaultyLine:
    def __init__(self, api, clock):
        self._api = api
        self._clock = clock
        self.faults = []
        self.calls = []

    async def __call__(self, scope, receive, send):
        try:
            call = await Received.read(scope, receive, self._clock)
        except ClientDisconnect:
            return
        self.calls.append(call)
        fault = self._take_fault(call.path)
        answer = await self._accept(scope, call) if fault.accepted else None
        await self._clock.pause(fault.delay)
        if fault.drop:
            # ASGI has no way to hang up, so reach for uvicorn's connection.
            send.__self__.transport.abort()
            await receive()
        elif fault.status:
            call.status = fault.status
            body = fault.body if isinstance(fault.body, bytes) else json.dumps(fault.body)
            await Response(body, fault.status, fault.headers, "application/json")(scope, receive, send)
        else:
            answer = answer or await self._accept(scope, call)
            call.status = answer[0]["status"]
            for message in answer:
                await send(message)

    def _take_fault(self, path):
        for fault in self.faults:
            if fault.path in path and fault.times != 0:
                fault.times = fault.times and fault.times - 1
                return fault
        return Fault(path, times=0)

    async def _accept(self, scope, call):
        answer = []

        async def receive():
            return {"type": "http.request", "body": call.raw}

        async def send(message):
            answer.append(message)

        await self._api(scope, receive, send)
        return answer
