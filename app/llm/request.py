"""The body of a chat completion request, with only the fields that its provider accepts."""

import base64
import json
from typing import Any

from app.config import Model
from app.llm.messages import PromptMessage, Request, Round
from app.reply import strip_reasoning

_DEEPSEEK_HOST = "api.deepseek.com"
_GEMINI_HOST = "generativelanguage.googleapis.com"
# Gemini refuses a call without a thought signature; this one stands in for calls that it did not make.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def request_body(model: Model, request: Request) -> dict[str, Any]:
    """Build the JSON for one model. It has no token cap, since reasoning could use one up."""
    messages: list[dict[str, Any]] = [{"role": "system", "content": request.system}]
    for message in request.messages:
        messages += [_said(message)] if isinstance(message, PromptMessage) else _round(model, message)
    if model.host == _DEEPSEEK_HOST:  # it refuses assistant turns without this field
        messages = [{"reasoning_content": ""} | m if m["role"] == "assistant" else m for m in messages]
    tools = {"tools": request.tools} if request.tools else {}
    return {"model": model.name, **model.parameters, **tools, "messages": messages}


def _said(said: PromptMessage) -> dict[str, Any]:
    if not (said.pictures or said.video):
        return {"role": said.role, "content": said.text}
    parts = [_inline("image", "jpeg", picture) for picture in said.pictures]
    parts += [_inline("video", "mp4", said.video)] if said.video else []
    return {"role": said.role, "content": [*parts, {"type": "text", "text": said.text}]}


def _inline(kind: str, subtype: str, data: bytes) -> dict[str, Any]:
    url = f"data:{kind}/{subtype};base64,{base64.b64encode(data).decode()}"
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url}}


def _round(model: Model, past: Round) -> list[dict[str, Any]]:
    completion = past.completion
    own = completion.model == model
    calls = []
    for call in completion.calls:
        function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
        entry: dict[str, Any] = {"id": call.id, "type": "function", "function": function}
        if own and call.id in completion.call_extras:
            entry["extra_content"] = completion.call_extras[call.id]
        elif model.host == _GEMINI_HOST:
            entry["extra_content"] = _NO_SIGNATURE
        calls.append(entry)
    assistant = {"role": "assistant", "content": _replayed_content(past, own), "tool_calls": calls}
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": result}
        for call, result in zip(completion.calls, past.results, strict=True)
    ]
    return [assistant | (completion.reasoning if own else {}), *results]


def _replayed_content(past: Round, own: bool) -> str:
    """An earlier round's words as sent back to a model.

    It gets its own inline reasoning, but never leaked markup, which it would imitate.
    """
    completion = past.completion
    if not own:
        return completion.cleaned.text
    if not completion.cleaned.held_call:
        return completion.content
    return _leading_reasoning(completion.content) + completion.cleaned.text


def _leading_reasoning(content: str) -> str:
    visible = strip_reasoning(content).strip()
    return content[: max(content.rfind(visible), 0)]
