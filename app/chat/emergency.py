"""Calls for help, and passing words from a 1:1 chat to the family. Only the person's own tap sends them."""

from app.agent import Answer, CommandContext, Scope, ToolContext, WriteResult, checked_text
from app.agent.transcript import shortened
from app.errors import ToolError
from app.events import MINUTE
from app.reply import Button, Card, CleanText, Verbatim, dump_parts, load_parts, text_of
from app.store import Chat, Outgoing, Priority, Transaction
from app.store.erasure import PROPOSAL_SECONDS
from app.store.proposals import Proposal
from app.store.turns import Urgency
from app.text.phrasing import fill
from app.wording import chat as wording

RELAY_KEY = "relay"  # of the card that offers it, which a hurried turn sends ahead
_LONGEST_RELAY = 500
_LATE_AFTER = 5 * MINUTE


async def emergency(context: ToolContext, self_harm: bool = False) -> str:
    """Call first whenever someone may be in danger right now (injury, stroke, no response, fire). self_harm:
    they may harm themselves. Code then gives the number to call."""
    await report_emergency(context, "1925" if self_harm else "119")
    context.has_shown = True
    return "The number is given. Add at most two short sentences on what to do meanwhile."


async def report_emergency(context: ToolContext, number: str) -> None:
    """Mark the turn as an emergency with that number, and offer to tell the family."""
    await context.read(lambda scope: scope.tx.turns.alarm(context.turn, number, Urgency.REPORTED))
    context.turn = context.turn._replace(hotline=number, urgency=Urgency.REPORTED)
    await offer_to_call_family(context, number)


async def offer_to_call_family(context: ToolContext, number: str) -> None:
    """In a 1:1 chat, show a button for each group. What someone says of self-harm is not passed on."""
    if context.groups:
        words = fill(wording.THEIR_WORDS, text=shortened(context.asked, _LONGEST_RELAY))
        await _offer(
            context, "emergency", wording.NEEDS_HELP, words if context.asked and number == "119" else ""
        )


async def tell_family(context: ToolContext, text: str) -> str:
    """Offer to pass `text` from this 1:1 chat to the user's family group. It goes only if they tap."""
    if not context.groups:
        raise ToolError("They are in no group that can be told.")
    await _offer(context, "tell_family", wording.ASKED_TO_TELL, checked_text(text, "text", _LONGEST_RELAY))
    context.has_shown = True
    return WriteResult.of("NOT SENT YET. A card asks them to tap 通知家人.", "waiting")


async def _offer(context: ToolContext, tool: str, sentence: str, words: str) -> None:
    def offer(scope: Scope) -> None:
        person = scope.name_of(scope.groups[0].id, scope.speaker_id) or wording.SOMEONE
        text, turn = fill(sentence, person=person, text=words), context.turn
        offer_id = scope.data.proposals.add(
            Proposal(turn.speaker_id, turn.message_id, tool, dump_parts([text]), text, scope.now)
        )
        buttons = (
            Button(_label(group, several=len(scope.groups) > 1), data=f"chat:{offer_id} {group.id}")
            for group in scope.groups[:8]
        )
        key = RELAY_KEY if tool == "emergency" else text
        scope.tx.turns.add_footer(
            turn, Card.of(fill(wording.NOT_TOLD_YET, text=text), *buttons, key=key, waiting=True)
        )

    await context.read(offer)


def _label(group: Chat, *, several: bool) -> CleanText:
    return (
        fill(wording.TELL_GROUP, group=Verbatim(group.name[:12] or group.id[-4:]))
        if several
        else fill(wording.TELL)
    )


def send_to_family(context: CommandContext, data: str) -> Answer | None:
    """Send the offered words after a tap on 通知家人. Its token is left for the word on whether they went."""
    offer_id, _, group_id = data.partition(" ")
    offer = context.data.proposals.get(int(offer_id))
    if offer is None or context.now - offer.at > PROPOSAL_SECONDS or not context.may_reach(group_id):
        return Answer(fill(wording.OFFER_LAPSED))
    if group_id in offer.taken_by.split():
        return Answer(fill(wording.ALREADY_TAPPED))
    context.data.proposals.take(int(offer_id), f"{offer.taken_by} {group_id}")
    priority = Priority.EMERGENCY if offer.tool == "emergency" else Priority.ANSWER
    text = text_of(load_parts(offer.arguments)[0])
    item = Outgoing(group_id, "relay", [Card.of(text)], context.now, priority)
    late = Card.of(fill(wording.SENT_EARLIER, text=text, when=context.spoken(context.now)))
    item = item._replace(stale_at=context.now + _LATE_AFTER, stale_texts=[late], series=f"relay:{offer_id}")
    context.tx.outbox.post(item._replace(notice_chat_id=context.chat_id, notice=[fill(wording.NOT_TOLD)]))
    return None


def confirm_sending(tx: Transaction, item: Outgoing, now: float) -> None:
    """Tell the sender that their words have reached the family."""
    if item.kind == "relay" and item.notice_chat_id:
        tx.outbox.post(
            Outgoing(item.notice_chat_id, "command", [fill(wording.TOLD, text=text_of(item.texts[0]))], now)
        )
