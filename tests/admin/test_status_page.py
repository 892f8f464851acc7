"""The status page in Chromium, at a phone's width. Screenshots land in each test's temporary folder."""

import random
import re

import pytest

from app.events import DAY, HOUR, ModelCall, Tokens
from app.reply import clean_reply
from app.store.alerts import Incident
from app.store.outbox import Outgoing
from app.store.usage import CheckResult
from tests.admin.stored import write

TOKEN = "the-admin-token-0123456789"
FLASH, SPARE = "MiniMax-M3.1-Flash", "provider/<i>a-fallback-with-a-very-long-name-2027-preview</i>"
MARKUP = '<img src=x onerror="alert(1)">我們家'


def troubled_month(tx, now, group_id):
    chance = random.Random(1)
    for hours in range(29 * 24, 0, -1):
        output = chance.randint(200, 700) * (6 if hours < 60 else 1)
        tokens = Tokens(chance.randint(2000, 9000), 1500, output, output // 2)
        cleaned = {"markdown": 12} if hours % 3 else {"reasoning": 300, "tool_markup": 40}
        model, purpose = SPARE if hours % 50 == 0 else FLASH, "answer" if hours % 40 else "photo"
        outcome = "ok" if hours % 31 else "overloaded"
        call = ModelCall(
            model, purpose, 1, chance.uniform(1, 9), outcome, tokens, int(hours % 9 == 0), cleaned
        )
        tx.usage.record(call, now - hours * HOUR)
    tx.usage.record_check(CheckResult(FLASH, now - 2 * DAY, True, 19, 20))
    tx.usage.record_check(CheckResult(SPARE, now - 2 * DAY, False, 11, 20))
    tx.alerts.save(Incident("drift:answer", "輸出變多了", True, now - 55 * HOUR, now, 9, now, 3, 9))
    tx.alerts.save(Incident("search", MARKUP, False, now - 9 * DAY, now - 9 * DAY, 1))
    tx.chats.set(group_id, name=MARKUP)
    held = Outgoing(group_id, "reminder", [clean_reply("祕密提醒")], now - HOUR, held=True)
    tx.outbox.park(tx.outbox.add(held)[0], None, held=True)
    tx.turns.set_aside(group_id, "KeyError at responder.py:88 < worker.py:159", now - DAY)


def visit(page, bot, scheme="light", width=360):
    seen = []
    page.on("request", lambda request: seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))  # where a breach of the policy is told
    page.set_viewport_size({"width": width, "height": 740})
    page.emulate_media(color_scheme=scheme)
    response = page.goto(f"{bot.url}/admin".replace("://", f"://admin:{TOKEN}@"))
    assert response.status == 200 and all(each.endswith("/admin") for each in seen), seen
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return response


@pytest.mark.parametrize(("scheme", "width"), [("light", 320), ("dark", 390), ("light", 1280)])
def test_a_troubled_month_reads_well(page, start_bot, clock, line, group, tmp_path, scheme, width):
    bot = start_bot(at="2027-03-20T12:00", ADMIN_TOKEN=TOKEN, FALLBACKS__1__MODEL=SPARE)
    line.state.quota_used = 150
    write(bot, lambda tx: troubled_month(tx, clock(), group.id))
    response = visit(page, bot, scheme, width)
    page.screenshot(path=tmp_path / "status.png", full_page=True)

    assert response.headers["content-security-policy"].startswith("default-src 'none'; style-src 'sha256-")
    assert page.locator("script, img, i, link, [style]").count() == 0
    assert "祕密" not in page.content()
    assert page.inner_text("#verdict") == "Needs attention"
    assert f"1 × reminder for {MARKUP}" in page.inner_text("#backlog")
    assert "KeyError at responder.py:88" in page.inner_text("#backlog")
    assert re.search(
        "passed, 19 of 20.*failed check.*failed, 11 of 20", page.inner_text("#models"), re.DOTALL
    )
    assert SPARE in page.inner_text("#models") and "150 of 200" in page.inner_text("#quota")
    red = page.evaluate("getComputedStyle(document.body).backgroundColor").removeprefix("rgb(").split(",")[0]
    assert (int(red) < 64) == (scheme == "dark")

    plot = page.locator("#drift svg").first
    line_box = plot.locator("line.drift").bounding_box()
    tops = {
        kind: [bar.bounding_box()["y"] for bar in plot.locator(f".{kind}").all()] for kind in ("bar", "over")
    }
    assert (len(tops["bar"]), len(tops["over"])) == (27, 3)
    assert (
        plot.bounding_box()["y"] < min(tops["over"]) <= max(tops["over"]) < line_box["y"] < min(tops["bar"])
    )


def test_a_new_bot_has_a_whole_page(page, start_bot, tmp_path):
    visit(page, start_bot(ADMIN_TOKEN=TOKEN))
    page.screenshot(path=tmp_path / "status.png", full_page=True)
    assert page.inner_text("#verdict") == "All is well"
    assert "No calls in the last 30 days" in page.inner_text("#drift")
    assert "not yet checked" in page.inner_text("#models")
