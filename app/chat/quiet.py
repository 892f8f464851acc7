"""安靜: the switch that keeps the bot from answering for a while, by command or by tool."""

from app.agent import SPAN, Answer, Command, Scope, ToolContext, span_seconds
from app.events import DAY, HOUR, MINUTE
from app.reply import Button, Card, Part
from app.text.phrasing import fill
from app.wording import chat as wording


def switch_quiet(scope: Scope, until: float | None, sent_at: float) -> Part:
    """Set or end 安靜, and say so. A request older than the latest, or already over, changes nothing."""
    if sent_at < (scope.tx.chats.get(scope.chat_id).quiet_set_at or 0) or (until and until <= scope.now):
        return scope.say(wording.OUTDATED)
    scope.tx.chats.set(scope.chat_id, quiet_until=until, quiet_set_at=sent_at)
    if until is None:
        return Card.of(scope.say(wording.NOT_QUIET))
    button = Button(fill(wording.END_QUIET), scope.say(wording.SAID_BY_NAME, words=wording.END_QUIET))
    return Card.of(scope.say(wording.QUIET, until=scope.spoken(until)), button)


async def set_quiet(context: ToolContext, minutes: int = 60) -> str:
    """Stop answering in this chat for `minutes` (60), when asked to. 0 ends that."""
    until = context.now.timestamp() + min(minutes * MINUTE, 7 * DAY) if minutes > 0 else None
    return await context.flip(lambda scope, sent_at: switch_quiet(scope, until, sent_at))


COMMANDS = [
    Command(
        f"安[靜静]{SPAN}?",
        lambda context, match: Answer(
            switch_quiet(context, context.as_of + span_seconds(match, HOUR), context.event.at)
        ),
        wording.QUIET_HELP,
    ),
    Command("取消安[靜静]", lambda context, _: Answer(switch_quiet(context, None, context.event.at))),
]
