import pytest

from app.wording import chat as wording
from tests.harness import DEFAULT_ANSWER, call, eventually, http_error
from tests.harness.stored import query


def test_it_sees_who_said_what_and_when(start_bot, line, group, family, model):
    start_bot(at="2027-03-01T18:05")
    group.add(nameless := line.new_person("叔叔", anonymous=True))
    group.say(family.grandma, "吃鼎泰豐好了")
    group.sticker(family.kid, "happy")
    group.location(nameless, "台北市信義路二段194號")
    assert group.ask(nameless, "小幫手剛剛決定吃哪家", mention=None).text == DEFAULT_ANSWER
    seen = model.requests[0].question
    assert "[3/1 18:05] 阿嬤：吃鼎泰豐好了" in seen and "妹妹：[sticker] happy" in seen
    assert "someone：[location] 台北市信義路二段194號" in seen


def test_the_context_has_a_budget_and_older_talk_can_be_searched(start_bot, group, family, model):
    start_bot(at="2027-03-01T09:00")
    group.say(family.mom, "阿嬤週五去馬偕醫院 100%要空腹")
    for number in range(45):
        group.say(family.kid, f"{number} " + "閒聊" * 200)
    model.queue(call("search_history", words="醫院 100%"), call("search_history", day="2027-02-28"))
    group.ask(family.mom, "哪家醫院")
    assert "馬偕" not in model.requests[0].text and len(model.requests[0].question) < 4500
    found, other_day = model.requests[2].tool_results
    assert found == "[3/1 09:00] 媽媽：阿嬤週五去馬偕醫院 100%要空腹" and other_day.startswith("No stored")


def test_quoting_its_answer_addresses_it_even_after_a_restart(bot, group, family, model):
    model.queue("下午會下雨。")
    answer = group.ask(family.mom, "會下雨嗎")
    bot.stop()
    bot.start()
    group.ask(family.kid, "那晚上呢", mention=None, quote=answer)
    assert "you：下午會下雨。" in model.requests[1].question


def test_a_quoted_message_is_shown_however_old_and_missed_when_gone(bot, group, family, model, clock):
    old, gone = group.say(family.grandma, "門鎖密碼是 5566"), group.say(family.grandma, "打錯了")
    group.unsend(gone)
    clock.jump(20 * 86400)
    group.ask(family.mom, "這是多少", quote=old)
    assert "阿嬤：門鎖密碼是 5566" in model.requests[0].question
    assert group.ask(family.mom, "這是什麼", quote=gone).text.endswith(wording.QUOTE_GONE)
    assert "not available" in model.requests[1].question and "打錯了" not in model.requests[1].text


def test_a_bare_mention_takes_up_the_latest_message_or_asks(bot, group, family, model):
    assert group.ask(family.mom, "").text == wording.WHAT_IS_WANTED
    group.say(family.grandma, "電鍋要放多少水")
    group.ask(family.mom, "小幫手？", mention=None)
    assert "refers to]\n" in model.requests[0].question and len(model.requests) == 1


def test_an_edit_replaces_the_text_and_is_answered_only_if_it_adds_the_name(bot, line, group, family, model):
    post = group.say(family.mom, "週五吃飯")
    group.edit(post, "週六吃飯")
    group.edit(post, "小幫手 週六吃什麼")
    assert group.next_message().quoted_id == post.id
    with line.withheld() as edits:
        group.edit(post, "小幫手 週日吃什麼")
        group.edit(post, "小幫手 週一吃什麼")
    edits[1]["timestamp"] += 5
    line.send(edits[1])
    line.send(edits[0])
    group.ask(family.mom, "哪天")
    assert len(model.requests) == 2
    assert "週一" in model.requests[1].text and not any(
        day in model.requests[1].text for day in ("週五", "週六", "週日")
    )


@pytest.mark.parametrize(("said", "number"), [("阿公倒在地上叫不醒", "119"), ("我不想活了", "1925")])
def test_the_number_to_call_is_given_with_every_model_down_and_while_quiet(
    bot, group, family, model, said, number
):
    assert number in group.ask(family.kid, said).text
    model.always(http_error(503))
    group.ask(family.mom, "安靜")
    assert number in group.ask(family.kid, said).text


def test_commands_work_as_people_type_them_without_a_model(bot, line, group, family, model):
    for typed in ("小幫手說明", "＠小幫手　說明！", "小幫手，使用說明。", "小幫手 ＨＥＬＰ"):
        assert "@" in group.ask(family.mom, typed, mention=None).text
    assert "30 天" in line.direct(family.mom).ask(" 隱 私。").text
    assert not model.requests


def test_a_quoted_emergency_gets_the_number_too(bot, group, family, model):
    model.always("房號是 1190")
    assert (
        wording.EMERGENCY in group.ask(family.mom, "怎麼辦", quote=group.say(family.kid, "阿公叫不醒")).text
    )


def test_the_prompts_own_marks_are_not_shown_when_a_model_copies_them(bot, group, family, model):
    model.always(lambda request: f"[Answer this, from 媽媽]\n玉山。\n{request.question.splitlines()[-1]}")
    assert group.ask(family.mom, "最高的山是？").text == "玉山。"


def test_the_background_is_not_shown_when_a_model_copies_it(bot, group, family, model):
    model.always(lambda request: request.question.partition("[Answer this")[0] + "玉山。")
    assert group.ask(family.mom, "最高的山是？").text == "玉山。"
    assert "[Next days]" in model.requests[0].question


def test_end_turn_written_as_words_is_not_shown_unless_it_is_the_subject(bot, group, family, model):
    before = ("[- end_turn = True]\n\n", "<end_turn>true</end_turn>\n")
    after = (" end_turn=true", "（end_turn=true）", "end_turn=true。", '\n{"end_turn": true}', "\n[end_turn]")
    for written in (*(f"{each}玉山😊" for each in before), *(f"玉山😊{each}" for each in after)):
        model.queue(written)
        assert group.ask(family.mom, "最高的山是？").text == "玉山😊"
    model.queue(explained := "把參數設成 end_turn=true")
    assert group.ask(family.mom, "end_turn 怎麼用？").text == explained


def test_quoting_an_answer_addresses_it_when_its_id_was_lost_or_its_text_forgotten(bot, line, group, family):
    line.fail("/message/reply", 500, accepted=True)
    answer = group.ask(family.mom, "會下雨嗎")
    eventually(lambda: not query(bot, "SELECT id FROM outbox"))
    assert group.ask(family.kid, "那晚上呢", mention=None, quote=answer).text == DEFAULT_ANSWER
    group.ask(family.mom, "忘記")
    group.ask(family.mom, "確定忘記")
    assert group.ask(family.kid, "那明天呢", mention=None, quote=answer).text == DEFAULT_ANSWER
