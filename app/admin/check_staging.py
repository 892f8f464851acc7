"""Turns a model check's scene into the request that a real turn would send, by the turn's own code."""

from types import SimpleNamespace
from typing import cast

from app.agent import Features, Services, ToolContext
from app.chat.attachments import Opened
from app.chat.conversation import Conversation
from app.chat.prompt import prompt_messages, system_prompt
from app.chat.subject import Subject
from app.config import Settings
from app.llm.messages import Completion, PromptMessage, Request, Round
from app.reply import ToolCall, clean_with_report
from app.store import BOT, StoredMessage, Turn
from app.watch.check_scenes import NOW, Scene

_SPEAKER, _RELATIVE, _GROUP = "Uspeaker", "Urelative", "Cfamily"
_NAMES = {_SPEAKER: "淑芬", _RELATIVE: "志明"}


def stage(settings: Settings, features: Features, scene: Scene) -> Request:
    """Nothing of the family's is read, so the blocks that features add from the store are absent."""

    def said(speaker: str, kind: str, text: str, seconds_ago: int) -> StoredMessage:
        words = text.replace("{name}", settings.bot_names[0])
        return StoredMessage(str(seconds_ago), speaker, kind, words, NOW.timestamp() - seconds_ago)

    address = "{name} " if scene.taken_as == "called" else ""
    question, recent, opened = said(_SPEAKER, "text", address + scene.words, 0), [], Opened()
    if scene.after:
        recent += [said(_SPEAKER, "text", scene.after[0], 50), said(BOT, "answer", scene.after[1], 40)]
    if scene.file:
        recent.append(file := said(_RELATIVE, "file", scene.file[0], 30))
        opened.files.append((file, scene.file[1]))
    if quoted := said(_RELATIVE, "text", scene.quoted, 20) if scene.quoted else None:
        recent.append(quoted)
    # The command has no database or LINE client, and a prompt takes only the settings from the services.
    services = cast(Services, SimpleNamespace(settings=settings))
    turn, now = _turn(scene, question), NOW.astimezone(settings.timezone)
    context = ToolContext(services=services, turn=turn, now=now, names=_NAMES)
    conversation = Conversation(question, recent, quoted, Subject(), [], {}, [], [])
    messages: list[PromptMessage | Round] = [*prompt_messages(conversation, context, opened)]
    if scene.page:
        url, text = scene.page
        call = ToolCall("call_page1", "read_url", {"url": url})
        opening = Completion(settings.models[0], "", clean_with_report(""), cut_off=False, calls=[call])
        messages.append(Round(opening, [context.as_data("web page", text)]))
    return Request("check", system_prompt(settings), messages, features.offer(turn).schemas)


def _turn(scene: Scene, question: StoredMessage) -> Turn:
    chat_id = _SPEAKER if scene.taken_as == "direct" else _GROUP
    kind = "following" if scene.taken_as == "following" else "question"
    return Turn(0, chat_id, _SPEAKER, kind, question.id, optional=scene.taken_as in ("named", "following"))
