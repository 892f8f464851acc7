"""One scripted server for the model, speech, search and alerts."""

import asyncio
import base64
import json
import traceback
from collections import defaultdict, deque
from dataclasses import replace

from starlette.requests import ClientDisconnect
from starlette.responses import Response

from tests.harness.answers import DEFAULT_ANSWER, Answer, http_error, results
from tests.harness.background import Received
from tests.harness.minimax_rules import broken_rule

_CHAT_PATH = "/v1/chat/completions"


class ModelRequest(Received):
    rejected = None

    @property
    def model(self):
        return self.json.get("model") if isinstance(self.json, dict) else None

    @property
    def messages(self):
        return self.json["messages"]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.json.get("tools", [])]

    @property
    def question(self):
        """The text of the last user message."""
        return _text_of([message for message in self.messages if message["role"] == "user"][-1])

    @property
    def text(self):
        """The text of every message."""
        return "\n".join(map(_text_of, self.messages))

    @property
    def tool_results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]

    @property
    def images(self):
        parts = [part for message in self.messages for part in _parts_of(message)]
        urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
        return [base64.b64decode(url.partition(",")[2]) for url in urls]


def _parts_of(message):
    content = message.get("content") or ""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text_of(message):
    return "\n".join(part["text"] for part in _parts_of(message) if part["type"] == "text")


class Script:
    """The answers of one path: a model's own come before those for any, and queued before standing."""

    def __init__(self, default):
        self.requests = []
        self._queued = defaultdict(deque)
        self._standing = {None: default}

    def queue(self, *answers, model=None):
        self._queued[model].extend(answers)

    def always(self, answer, model=None):
        self._standing[model] = answer

    def answer(self, request):
        if self._queued[request.model] or request.model in self._standing.keys() - {None}:
            model = request.model
        else:
            model = None
        answer = self._queued[model].popleft() if self._queued[model] else self._standing[model]
        answer = answer(request) if callable(answer) else answer
        return Answer(answer) if isinstance(answer, str) else answer


class ScriptedModel(Script):
    api_key = "sk-api-scripted-key"

    def __init__(self, clock):
        super().__init__(DEFAULT_ANSWER)
        self._clock = clock
        self.url = None
        self.script_errors = []
        self.speech = Script("明天會下雨嗎")
        self.search = Script(results(("搜尋結果", "https://example.com/result", "這是一筆搜尋結果。")))
        self._anything_else = Script(Answer(body={}))
        self.inbox = self._anything_else.requests
        self._scripts = {
            _CHAT_PATH: self,
            "/v1/speech_to_text": self.speech,
            "/v1/audio/transcriptions": self.speech,
            "/search": self.search,
        }

    @property
    def base_url(self):
        return f"{self.url}/v1"

    @property
    def apprise_url(self):
        return f"{self.url}/alerts".replace("http://", "json://")

    def at(self, path):
        return self._scripts.setdefault(path, Script(Answer(body={})))

    def report(self):
        return "\n".join(
            f"{request.model} -> {request.status} {request.rejected or ''} {request.text[-200:]!r}"
            for request in self.requests[-20:]
            if request.model and "messages" in request.json
        )

    async def __call__(self, scope, receive, send):
        try:
            request = await ModelRequest.read(scope, receive, self._clock)
        except ClientDisconnect:
            return
        answering = asyncio.create_task(self._respond(request, self._choose(request), scope, send))
        await receive()  # returns when the answer is complete or the caller hangs up
        request.cancelled = not answering.done()
        answering.cancel()

    def _choose(self, request):
        script = self._scripts.get(request.path, self._anything_else)
        script.requests.append(request)
        try:
            if script is self and (rule := broken_rule(request.json)):
                request.rejected = rule
                return http_error(400, 2013, message=f"invalid params, {rule}")
            answer = script.answer(request)
            if answer.body is not None:
                return answer
            heard = {"text": answer.text, "duration": 3.0}
            return replace(answer, body=heard if script is self.speech else answer.completion(request.model))
        except Exception:  # raised in this thread, it would not fail the test
            self.script_errors.append(traceback.format_exc())
            return http_error(500)

    async def _respond(self, request, answer, scope, send):
        await self._clock.pause(answer.delay)
        while answer.until and not answer.until.is_set():  # noqa: ASYNC110 (another thread sets it)
            await asyncio.sleep(0.005)
        request.status = answer.status
        if answer.trickle:
            await send({"type": "http.response.start", "status": 200})
            while True:
                await send({"type": "http.response.body", "body": b" ", "more_body": True})
                await self._clock.pause(1)
        body = answer.body if isinstance(answer.body, str | bytes) else json.dumps(answer.body)
        await Response(body, answer.status, answer.headers, "application/json")(scope, None, send)
