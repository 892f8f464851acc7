"""A plain question, beside the baseline bot. The two take turns, so that noise falls on both."""

import asyncio
import time
from statistics import median

from benchmarks.processes import BASELINE, KINLINE, running
from benchmarks.world import GROUPS, text

ROUNDS = 5
QUESTIONS = 400
CPU_TURNS = 80
CHATS_AT_ONCE = 50
IDLE_SECONDS = 10


def question(number):
    return text(f"小幫手 明天第 {number} 堂課要帶傘嗎？")


async def cpu_per_answer(world, bots):
    """In short turns, since the speed of a shared machine changes within a second."""
    before = [bot.cpu_seconds() for bot in bots]
    for _ in range(CPU_TURNS):
        for bot in bots:
            for number, group in enumerate(GROUPS[:CHATS_AT_ONCE]):
                assert "多雲" in await world.ask(bot, question(number), group=group)
    spent = (bot.cpu_seconds() - start for bot, start in zip(bots, before, strict=True))
    return tuple(1000 * seconds / (CPU_TURNS * CHATS_AT_ONCE) for seconds in spent)


async def replies_a_second(world, bot):
    async def chat(group):
        for number in range(QUESTIONS // CHATS_AT_ONCE):
            await world.ask(bot, question(number), group=group)

    started = time.perf_counter()
    await asyncio.gather(*map(chat, GROUPS[:CHATS_AT_ONCE]))
    return QUESTIONS / (time.perf_counter() - started)


async def ready_seconds(world, command):
    async with running(world, command) as bot:
        return bot.ready_seconds


async def run(world):
    """Each label maps to kinline's figure and the baseline's."""

    async def in_turns(measure, subjects):
        rounds = [[await measure(world, subject) for subject in subjects] for _ in range(ROUNDS)]
        return tuple(map(median, zip(*rounds, strict=True)))

    figures = {"ready, s": await in_turns(ready_seconds, (KINLINE, BASELINE))}
    async with running(world) as kinline, running(world, BASELINE) as baseline:
        bots, sizes = (kinline, baseline), []
        for bot in bots:
            await world.ask(bot, question(0))
            sizes.append(len(world.requests[-1]))
        figures["first model request, bytes"] = tuple(sizes)
        before = [bot.cpu_seconds() for bot in bots]
        await asyncio.sleep(IDLE_SECONDS)
        spent = (bot.cpu_seconds() - start for bot, start in zip(bots, before, strict=True))
        figures["idle CPU, %"] = tuple(100 * seconds / IDLE_SECONDS for seconds in spent)
        figures["idle memory, MB"] = tuple(bot.megabytes() for bot in bots)
        figures["CPU per answer, ms"] = await cpu_per_answer(world, bots)
        figures[f"replies a second, {CHATS_AT_ONCE} chats"] = await in_turns(replies_a_second, bots)
        figures["memory after that load, MB"] = tuple(bot.megabytes() for bot in bots)
    return figures
