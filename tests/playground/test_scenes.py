"""The things to try, played in Chromium at a phone's width."""

import pytest

from app.playground import replays
from tests.playground.steps import answers, cards, expect, press, say


@pytest.fixture
def phone(page, playground):
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(playground.url)
    return page


def test_a_follow_up_needs_no_name_and_talk_gets_no_answer(phone):
    press(phone, "Without the name")
    expect(phone.locator(".post").last).to_contain_text("絞肉")
    say(phone, "@小幫手 今天幾號")
    expect(answers(phone)).to_have_text(["一台斤是 600 公克。", "半斤是 300 公克。", replays.UNKNOWN])


def test_an_event_is_in_the_agenda(phone):
    press(phone, "Event and agenda")
    expect(cards(phone)).to_contain_text(["阿嬤回診", "阿嬤回診"])
    expect(phone.locator("#turn-question")).to_contain_text(replays.AGENDA.question)
    phone.locator(".recap").first.click()
    expect(phone.locator("#turn-question")).to_contain_text(replays.EVENT.question)
    expect(phone.locator("#steps .model")).to_have_count(1)  # its card ended the turn


def test_a_write_waits_for_its_askers_tap(phone):
    press(phone, "爸爸")
    press(phone, "Waits for a tap")
    expect(cards(phone)).to_contain_text("還沒有做")
    press(phone, "確定")
    expect(cards(phone).last.get_by_role("button")).to_have_text("復原")
    expect(cards(phone).last).to_contain_text("000-1234567")


def test_an_emergency_reaches_the_group_by_a_push_that_is_accounted_for(phone):
    press(phone, "Emergency")
    expect(phone.locator("#posts")).to_contain_text("119")
    expect(phone.locator("#quota-text")).to_have_text("Pushes 0 / 200")
    press(phone, "通知家人")
    expect(phone.locator("#last-push")).to_contain_text("+4 to 我們家")
    press(phone, "我們家 · 4 people")
    expect(cards(phone)).to_contain_text("跌倒")
    expect(phone.locator(".stamp")).to_contain_text("push × 4")
    phone.locator("#quota-text").click()
    rows = phone.locator("#pushes li").all_inner_texts()
    expect(phone.locator("#quota-text")).to_have_text(
        f"Pushes {sum(int(row.split()[0]) for row in rows)} / 200"
    )


def test_a_ring_is_not_shown_as_the_answer_to_chatter(phone):
    press(phone, "Pill reminder")
    expect(cards(phone)).to_have_count(1)
    press(phone, "爸爸")
    say(phone, "今天好熱")
    expect(cards(phone).last).to_contain_text("⏰ 提醒：")
    expect(phone.locator(".unasked").last).to_be_visible()
    expect(phone.locator("#turn-question")).to_contain_text(replays.PILLS.question)
    expect(phone.locator("#steps .sent")).to_have_count(1)


def test_a_scene_during_the_quiet_says_why_and_blocks_nothing(phone):
    say(phone, "@小幫手 安靜")
    expect(phone.locator("#quiet")).to_be_visible()
    press(phone, "Shopping list")
    expect(phone.locator("#suggestions :disabled")).to_have_count(0)
    expect(phone.locator("#suggestions [aria-pressed=true]")).to_have_count(0)
    press(phone, "End the quiet")
    expect(phone.locator("#quiet")).to_be_hidden()
    press(phone, "Shopping list")
    expect(cards(phone).last).to_contain_text("⬜ 雞蛋")
    expect(phone.locator("#quota-text")).to_have_text("Pushes 0 / 200")


def test_a_phone_shows_the_introduction_and_targets_fit_a_finger(phone):
    expect(phone.locator("#intro")).to_contain_text("the real bot")
    expect(phone.locator("#intro")).to_be_in_viewport(ratio=1)
    press(phone, "Shopping list")
    expect(cards(phone).last).to_contain_text("⬜ 雞蛋")
    press(phone, "Mention")
    small = """all => all.map(one => [one.textContent, one.getBoundingClientRect()])
        .filter(([, box]) => box.width && Math.min(box.width, box.height) < 44).map(([label]) => label)"""
    assert phone.locator("button, summary, textarea").evaluate_all(small) == []
    assert phone.evaluate("document.documentElement.scrollWidth") == 375


def test_readings_are_charted_and_costs_are_split(phone):
    press(phone, "Blood pressure")
    expect(cards(phone).last).to_contain_text("📈 阿嬤的血壓")
    widths = (
        "boxes => boxes.filter(box => box.style.background).map(box => box.offsetWidth * box.offsetHeight)"
    )
    bars = cards(phone).last.locator(".box").evaluate_all(widths)
    assert bars
    assert all(bars)
    press(phone, "Shared costs")
    expect(cards(phone).last).to_contain_text("媽媽 給 爸爸 700 元")
