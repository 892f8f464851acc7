"""What an admin can ask in a 1:1 chat: status, usage, the groups, approving and removing one."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass

from app.agent import Services, command_words
from app.chat.access import Access
from app.events import DAY
from app.line.client import LineError
from app.llm.health import Health
from app.reply import CleanText, Verbatim
from app.store import Chat, Outgoing, Transaction
from app.store.erasure import GRACE_DAYS
from app.text.phrasing import fill, joined
from app.watch.alerts import alert_for
from app.watch.models import ModelWatch
from app.wording import alerts as wording
from app.wording.chat import INTRODUCTION

_COMMAND = re.compile(
    "(?P<status>狀態|status)$|(?P<usage>用量|usage)$|(?P<groups>群組|聊天室|groups|chats)$"
    "|(?:(?P<approve>核准|啟用|approve)|移除|remove)(?P<code>[cr]?[0-9a-f]{4,32})$"
)
_CODE_LENGTH = 6  # the end of a group's id, which is short enough to type on a phone


def is_admin_command(text: str) -> bool:
    return _COMMAND.match(command_words(text)) is not None


@dataclass(frozen=True, slots=True)
class AdminCommands:
    services: Services
    access: Access
    watch: ModelWatch

    async def run(self, text: str) -> CleanText:
        command = _COMMAND.search(command_words(text))
        if command is None or command["status"]:
            return await self._status()
        if command["usage"]:
            return await self._usage()
        groups = await self.services.database.run(self.access.groups)
        if command["groups"]:
            lines = await asyncio.gather(*map(self._group_line, groups))
            return fill(wording.GROUPS, groups=joined(lines)) if groups else fill(wording.NO_GROUPS)
        chosen = [group for group in groups if group.id.casefold().endswith(command["code"])]
        if len(chosen) != 1:
            return fill(wording.NO_SUCH_GROUP)
        return await (self._approve if command["approve"] else self._remove)(chosen[0])

    async def _status(self) -> CleanText:
        waiting, held, incidents = await self.services.database.run(
            lambda tx: (tx.turns.count() - 1, tx.outbox.count_held(), tx.alerts.all())
        )
        active = [fill(wording.ACTIVE_ALERT, title=alert_for(i.key).title) for i in incidents if i.active]
        return fill(
            wording.STATUS,
            models=joined(map(_model_line, self.services.chain.health)),
            waiting=waiting,
            held=held,
            quota=await self._quota(),
            alerts=joined(active) or wording.NO_ALERTS,
        )

    async def _usage(self) -> CleanText:
        starts = (self.watch.day_start(), self.services.clock() - 7 * DAY, self.services.clock() - 30 * DAY)
        today, week, month = await self.services.database.run(
            lambda tx: [f"{tx.usage.tokens_since(s):,}" for s in starts]
        )
        limit = f"{self.services.settings.daily_token_limit:,}"
        return fill(
            wording.USAGE, today=today, week=week, month=month, limit=limit, quota=await self._quota()
        )

    async def _quota(self) -> str:
        quota = await self.services.budget.quota()
        return wording.QUOTA.format(quota=quota) if quota else wording.NO_QUOTA

    async def _name(self, group: Chat) -> Verbatim:
        name = group.name
        with suppress(LineError):
            name = await self.services.line.group_name(group.id)
            self.services.database.defer(lambda tx: tx.chats.set(group.id, name=name))
        return Verbatim(name or wording.UNNAMED_GROUP)

    async def _group_line(self, group: Chat) -> CleanText:
        state = wording.APPROVED_STATE if self.access.is_approved(group) else wording.WAITING_STATE
        return fill(wording.GROUP, code=group.id[-_CODE_LENGTH:], name=await self._name(group), state=state)

    async def _approve(self, group: Chat) -> CleanText:
        def approve(tx: Transaction) -> None:
            if not self.access.is_approved(tx.chats.get(group.id)):
                tx.chats.set(group.id, approved=True)
                settings = self.services.settings
                text = fill(INTRODUCTION, name=Verbatim(settings.bot_names[0]), days=settings.retention_days)
                tx.outbox.post(Outgoing(group.id, "answer", [text], self.services.clock()))

        await self.services.database.run(approve)
        return fill(wording.GROUP_APPROVED, name=await self._name(group))

    async def _remove(self, group: Chat) -> CleanText:
        name = await self._name(group)
        await self.services.database.run(lambda tx: tx.chats.set(group.id, approved=False))
        try:
            await self.services.line.leave(group.id)
        except LineError as error:
            if error.fault != "not_found":
                return fill(wording.GROUP_NOT_LEFT, name=name)
        now = self.services.clock()
        await self.services.database.run(lambda tx: tx.chats.set(group.id, left_at=now, presence_at=now))
        return fill(wording.GROUP_REMOVED, name=name, days=GRACE_DAYS)


def _model_line(health: Health) -> CleanText:
    model = Verbatim(health.model.label)
    if health.last_fault:
        return fill(wording.MODEL_SKIPPED, model=model, cause=wording.CAUSES[health.last_fault.kind])
    if health.passed_checks is False:
        return fill(wording.MODEL_FAILED_CHECKS, model=model)
    return fill(wording.MODEL_DEAF if health.listens is False else wording.MODEL_WORKS, model=model)
