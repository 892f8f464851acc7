"""What the scripted server can be told to answer."""

import json
import math
import secrets
from dataclasses import dataclass, field, replace
from threading import Event

DEFAULT_ANSWER = "好的，收到了。"


@dataclass(frozen=True)
class Answer:
    text: str | None = ""
    reasoning: str | None = None
    calls: tuple[tuple[str, dict | str], ...] = ()  # (name, arguments); a str is sent as it is
    finish_reason: str | None = None
    input_tokens: int = 100
    cached_tokens: int = 0
    output_tokens: int = 20
    reasoning_tokens: int = 0
    extra: dict = field(default_factory=dict)  # further top-level fields, such as output_sensitive
    body: dict | list | str | bytes | None = None  # replaces the completion altogether
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    until: Event | None = None
    trickle: bool = False

    def after(self, seconds):
        return replace(self, delay=seconds)

    def held(self, until):
        return replace(self, until=until)

    def completion(self, model):
        message = {"role": "assistant", "content": self.text}
        if self.reasoning is not None:
            message["reasoning_content"] = self.reasoning
        if self.calls:
            message["tool_calls"] = [_tool_call(name, arguments) for name, arguments in self.calls]
        finish_reason = self.finish_reason or ("tool_calls" if self.calls else "stop")
        return {
            "id": secrets.token_hex(16),
            "object": "chat.completion",
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": self.input_tokens,
                "completion_tokens": self.output_tokens,
                "total_tokens": self.input_tokens + self.output_tokens,
                "prompt_tokens_details": {"cached_tokens": self.cached_tokens},
                "completion_tokens_details": {"reasoning_tokens": self.reasoning_tokens},
            },
            "base_resp": {"status_code": 0, "status_msg": ""},
        } | self.extra


HANG = Answer(delay=math.inf)
TRICKLE = Answer(trickle=True)


def _tool_call(name, arguments):
    encoded = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    function = {"name": name, "arguments": encoded}
    return {"id": f"call_function_{secrets.token_hex(6)}_1", "type": "function", "function": function}


def call(name, /, **arguments):
    return Answer(calls=((name, arguments),))


def calls(*answers, **fields):
    """Several calls in one round."""
    return Answer(calls=tuple(one for answer in answers for one in answer.calls), **fields)


def http_error(status, code=None, *, message="scripted failure", retry_after=None):
    kind = {400: "bad_request_error", 429: "rate_limit_error", 529: "overloaded_error"}.get(
        status, "api_error"
    )
    error = {"type": kind, "message": f"{message} ({code})" if code else message, "http_code": str(status)}
    return Answer(
        status=status,
        body={"type": "error", "error": error, "request_id": secrets.token_hex(16)},
        headers={} if retry_after is None else {"retry-after": str(retry_after)},
    )


def base_resp_error(code, message="scripted failure"):
    """The failure that comes with HTTP 200."""
    return Answer(body={"choices": None, "base_resp": {"status_code": code, "status_msg": message}})


def results(*hits):
    """SearXNG's answer, from (title, url, snippet) triples."""
    found = [{"title": title, "url": url, "content": snippet} for title, url, snippet in hits]
    return Answer(body={"results": found, "unresponsive_engines": []})
