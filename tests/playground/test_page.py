"""The playground's page, in Chromium."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import DEFAULT_ANSWER, call
from tests.harness.chats import M4A, jpeg
from tests.playground.steps import answers, cards, choose, expect, press, say


@pytest.fixture
def live(page, live_playground):
    page.goto(live_playground.url)
    expect(page.locator("#mode")).to_contain_text("MiniMax-M3.1-Flash")
    return page


def test_a_newcomer_sees_a_leaked_call_run_and_the_answer_cleaned(page, playground):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(playground.url)
    press(page, "Leaked search")
    expect(answers(page)).to_contain_text("可以上山，")
    expect(page.locator(".bot blockquote")).to_contain_text("太平山這週末能上去嗎？")
    expect(page.locator(".bot .replay")).to_be_visible()
    expect(page.locator("#steps .model").first).to_contain_text('<invoke name="web_search">')
    expect(page.locator("#steps .salvage")).to_contain_text("太平山 路況")
    expect(page.locator("#steps .tool")).to_contain_text("單線管制")
    expect(page.locator("#steps del").first).to_contain_text("The notice says")

    choose(page, "太平山這週末", "Unsend")
    expect(page.locator("body")).not_to_contain_text("太平山")
    expect(page.locator(".bot .replay")).to_be_visible()

    press(page, "Translation")
    expect(cards(page)).to_contain_text(["雙向翻譯", "已關閉翻譯"])
    expect(answers(page)).to_contain_text(["2 butir obat", "6 點吃過飯了"])
    assert all(url.startswith(f"{playground.url}/") for url in requested)


def test_on_a_phone_the_turn_opens_over_the_chat(page, playground):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(playground.url)
    press(page, "Quoted photo")
    expect(answers(page)).to_contain_text("三顆橘子")
    expect(answers(page)).to_be_in_viewport(ratio=1)
    expect(page.locator("#turn")).to_be_hidden()
    page.locator(".recap").click()
    expect(page.locator("#steps .model")).to_be_visible()
    press(page, "Close")
    expect(page.get_by_label("Send")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_family_chats_edits_unsends_and_quotes(live, model):
    say(live, "晚餐吃火鍋")
    choose(live, "晚餐吃火鍋", "Edit")
    say(live, "晚餐吃水餃")
    say(live, "密碼是 4321")
    choose(live, "密碼是 4321", "Unsend")
    expect(live.locator(".notice")).to_have_text("媽媽 unsent a message")
    press(live, "Sticker")
    press(live, "Thanks")
    expect(live.locator(".bubble.sticker")).to_have_text("🙏")

    press(live, "阿嬤")
    choose(live, "晚餐吃水餃", "Quote")
    live.keyboard.type("@")
    press(live, "@小幫手")
    live.keyboard.type("這要煮多久")
    press(live, "Send")

    expect(answers(live)).to_have_text(DEFAULT_ANSWER)
    expect(live.locator(".mine blockquote")).to_have_text("媽媽晚餐吃水餃")
    expect(live.locator(".replay")).to_have_count(0)
    [request] = model.requests
    assert all(words in request.text for words in ("阿嬤", "這要煮多久", "晚餐吃水餃"))
    assert not any(words in request.text for words in ("火鍋", "4321"))


def test_a_pill_reminder_rings_on_a_phone_and_older_cards_still_work(page, playground):
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(playground.url)
    press(page, "Pill reminder")
    expect(cards(page)).to_contain_text(["已設定提醒：吃血壓藥", "⏰ 提醒：吃血壓藥"])
    expect(cards(page).last).to_be_in_viewport(ratio=1)
    expect(page.locator("#steps .salvage")).to_contain_text("FREQ=DAILY")
    expect(page.locator(".bot .mention")).to_have_text("@阿嬤")
    expect(page.locator("#quota-text")).to_have_text("Pushes 0 / 200")  # 阿嬤's remark lent a token

    press(page, "Shopping list")
    expect(cards(page).last).to_contain_text("⬜ 雞蛋")
    press(page, "打勾")  # a postback
    expect(cards(page).last).to_contain_text("✅ 雞蛋")
    press(page, "阿嬤")
    press(page, "好了")  # a message, from a card that is no longer the last
    expect(page.locator(".mine .bubble").last).to_contain_text("好了 #")
    expect(cards(page).last).to_contain_text("已記下：吃血壓藥")

    title = cards(page).last.locator("p").first
    expect(title).to_have_css("font-size", "22px")
    page.evaluate("document.documentElement.style.fontSize = '24px'")
    expect(title).to_have_css("font-size", "33px")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_cards_link_opens_in_another_tab(live, model):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    model.queue(call("set_reminder", text="喝水", when=tomorrow, repeat="FREQ=HOURLY", person="大家"))
    say(live, "@小幫手 每小時提醒大家喝水")
    link = cards(live).get_by_role("link", name="加好友")
    expect(link).to_have_attribute("href", re.compile(r"^https://line\.me/R/ti/p/"))
    expect(link).to_have_attribute("target", "_blank")


def test_markup_from_a_person_or_a_model_stays_text(live, model):
    markup = "<img src=x onerror=alert(1)><b>粗</b>"
    model.queue(call(markup), call("remember", fact=f"`{markup}`"), f"`{markup}`")
    say(live, f"@小幫手 {markup}")
    expect(cards(live)).to_contain_text(markup)
    expect(live.locator("#steps .model").last).to_contain_text(markup)
    expect(live.locator("img[src=x], .bubble p b, #turn b")).to_have_count(0)


def test_photos_voice_and_files_reach_the_bot(live, model):
    def upload(*files):
        before = answers(live).count()
        live.locator("#files").set_input_files(
            [{"name": name, "mimeType": kind, "buffer": content} for name, kind, content in files]
        )
        expect(answers(live)).to_have_count(before + 1)
        return model.requests[-1]

    press(live, "1:1")
    assert len(upload(("a.jpg", "image/jpeg", jpeg()), ("b.jpg", "image/jpeg", jpeg("navy"))).images) == 2
    assert live.locator(".bubble img").first.evaluate("image => image.naturalWidth") == 64
    assert "牛肉麵" in upload(("菜單.txt", "text/plain", "牛肉麵 180 元".encode())).text
    model.speech.queue("明天會下雨嗎")
    assert "明天會下雨嗎" in upload(("voice.m4a", "audio/x-m4a", M4A)).question
    expect(answers(live).last).to_contain_text("我聽到：「明天會下雨嗎」")


def test_without_a_key_a_reading_plays_a_chime_and_says_so(page, playground):
    page.goto(playground.url)
    say(page, "吃飯了")
    say(page, "小幫手 唸給我聽")
    expect(page.locator(".bot .replay").last).to_contain_text("a chime")
    played = "async (audio) => { await audio.play(); return audio.duration; }"
    assert 0.9 < page.locator(".bot audio").evaluate(played) < 1.2


def test_the_page_outlives_failed_polls_and_a_restart(page, playground):
    page.goto(playground.url)
    say(page, "早安")
    page.route("**/api/state", lambda route: route.abort())
    expect(page.locator("#offline")).to_contain_text("Trying again")
    page.unroute("**/api/state")
    expect(page.locator("#offline")).to_be_hidden()
    press(page, "Pill reminder")
    expect(cards(page).last).to_contain_text("⏰ 提醒：")  # only a poll can bring it

    playground.stop()
    playground.start(PORT=playground.url.rpartition(":")[2])
    expect(page.locator(".post")).to_have_count(0)
    expect(page.get_by_role("button", name="我們家")).to_be_visible()  # the reloaded page is ready
    say(page, "又見面了")


def test_a_draft_stays_in_its_chat(live):
    box = live.get_by_label("Message")
    press(live, "1:1")
    box.fill("不想讓大家知道")
    press(live, "我們家")
    expect(box).to_have_value("")
    box.fill("大家好")
    press(live, "1:1")
    expect(box).to_have_value("不想讓大家知道")
    press(live, "阿嬤")
    expect(box).to_have_value("")
    press(live, "我們家")
    expect(box).to_have_value("大家好")


def test_the_keyboard_reaches_the_box_the_names_and_old_messages(live):
    box, keys = live.get_by_label("Message"), live.keyboard
    for number in range(8):
        say(live, f"第 {number} 句")
    live.reload()
    expect(live.locator(".post")).to_have_count(8)
    keys.press("Tab")
    keys.press("Enter")
    expect(box).to_be_focused()

    keys.type("@")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter", "@", "Enter", "@", "Escape"):
        keys.press(key)
    expect(box).to_have_value("@媽媽 @小幫手 @")
    expect(live.locator("#mentions")).to_be_hidden()

    for _ in range(7):  # two buttons, the things to try, and the newest message with its menu
        keys.press("Shift+Tab")
    expect(live.locator(".bubble").last).to_be_focused()
    keys.press("ArrowUp")
    expect(live.locator(".bubble").nth(6)).to_be_focused()


def test_a_double_click_sends_once(page, playground):
    page.goto(playground.url)
    page.get_by_role("button", name="Reasoning").dblclick(delay=60)
    expect(answers(page)).to_have_count(1)
    say(page, "@小幫手 安靜")
    cards(page).get_by_role("button").dblclick(delay=60)
    expect(cards(page).last).to_contain_text("已取消安靜")
    say(page, "好")
    expect(page.locator(".mine")).to_have_count(4)
