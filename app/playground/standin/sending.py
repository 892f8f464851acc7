"""Replies and pushes: who may send what, what it costs, and what the chat then shows."""

import re
import uuid
from dataclasses import dataclass
from typing import Any

from app.playground.standin.flex import components
from app.playground.standin.rules import (
    TEXT_V2_MARKUP,
    Refusal,
    bad_body,
    chat_faults,
    mentionees,
    shape_faults,
)
from app.playground.standin.state import Button, Chat, Json, Post, StandInLine

RETRY_KEY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class _AcceptedPush:
    at: float
    request_id: str
    answer: Json


class Sending:
    def __init__(self, line: StandInLine) -> None:
        self._line = line
        self._accepted: dict[uuid.UUID, _AcceptedPush] = {}

    def reply(self, body: Json, retry_key: str | None, request_id: str) -> Json:
        line = self._line
        if retry_key is not None:
            raise Refusal(400, "The X-Line-Retry-Key header is not supported by this API")
        key = str(body.get("replyToken"))
        token = line.reply_tokens.get(key)
        if line.rejection_spends_token:
            line.reply_tokens.pop(key, None)
        if faults := list(shape_faults(body.get("messages"))):
            raise bad_body(*faults)
        if token is None or line.clock() > token.expires_at or not token.chat.has_bot:
            raise Refusal(400, "Invalid reply token")
        posts = self._draft(token.chat, body, via="reply", replies_to=token.message_id, request_id=request_id)
        line.reply_tokens.pop(key, None)
        self._show(token.chat, posts)
        return _sent(posts)

    def push(self, body: Json, retry_key: str | None, request_id: str) -> Json:
        line = self._line
        key = self._unused_key(retry_key)
        if faults := list(shape_faults(body.get("messages"))):
            raise bad_body(*faults)
        chat = line.chats.get(str(body.get("to")))
        if chat is None or not chat.has_bot:
            raise Refusal(400, "Failed to send messages")
        posts = self._draft(chat, body, via="push", request_id=request_id)
        if line.quota is not None and line.quota_used + len(chat.members) > line.quota:
            raise Refusal(429, "You have reached your monthly limit.")
        if chat.kind == "user" and not line.can_reach(line.people[chat.id]):
            line.vanished.extend(posts)
        else:
            line.quota_used += len(chat.members)
            self._show(chat, posts)
        if key:
            self._accepted[key] = _AcceptedPush(line.clock(), request_id, _sent(posts))
        return _sent(posts)

    def _unused_key(self, retry_key: str | None) -> uuid.UUID | None:
        if retry_key is None:
            return None
        if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", retry_key, re.IGNORECASE):
            raise Refusal(400, "The value for the 'X-Line-Retry-Key' parameter is invalid")
        key = uuid.UUID(retry_key)
        earlier = self._accepted.get(key)
        if earlier and self._line.clock() - earlier.at < RETRY_KEY_SECONDS:
            headers = {"x-line-accepted-request-id": earlier.request_id}
            raise Refusal(409, "The retry key is already accepted", headers, **earlier.answer)
        return key

    def _draft(self, chat: Chat, body: Json, **fields: Any) -> list[Post]:
        line, messages = self._line, body["messages"]
        if faults := list(chat_faults(messages, chat, line.quotable)):
            raise bad_body(*faults)
        posts = []
        for message in messages:
            text, mentions = _as_shown(message, chat)
            quoted = line.quotable.get(message.get("quoteToken"))
            quoted_id = quoted.id if quoted else None
            post = line.draft(chat, line.bot, text=text, mentions=mentions, quoted_id=quoted_id, **fields)
            if message["type"] == "flex":
                post.card, post.buttons = message["contents"], _buttons(message["contents"])
            if message["type"] == "audio":
                post.kind, post.url, post.milliseconds = (
                    "audio",
                    message["originalContentUrl"],
                    message["duration"],
                )
            posts.append(post)
        return posts

    def _show(self, chat: Chat, posts: list[Post]) -> None:
        chat.loading_until = 0
        self._line.publish(chat, *posts)


def _sent(posts: list[Post]) -> Json:
    return {"sentMessages": [{"id": post.id, "quoteToken": post.quote_token} for post in posts]}


def _as_shown(message: Json, chat: Chat) -> tuple[str, tuple[str, ...]]:
    """The text that people read, and the ids that it mentions."""
    if message["type"] in ("text", "audio"):
        return message.get("text", ""), ()
    if message["type"] == "flex":
        return "\n".join(
            each["text"] for each in components(message["contents"]) if each["type"] == "text"
        ), ()
    targets = mentionees(message)
    mentioned = []

    def fill(mark: re.Match[str]) -> str:
        if not mark[1]:
            return mark[0][0]
        person = chat.members[targets[mark[1]]]
        mentioned.append(person.id)
        return f"@{person.name}"

    return TEXT_V2_MARKUP.sub(fill, message["text"]), tuple(mentioned)


def _buttons(bubble: Json) -> tuple[Button, ...]:
    actions = (each["action"] for each in components(bubble) if each["type"] == "button")
    return tuple(
        Button(each["label"], each.get("text"), each.get("data"), each.get("uri")) for each in actions
    )
