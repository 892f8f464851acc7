import pytest

from app.llm.transcript import read_transcript
from tests.reply.corpus import response

CREDITS = response("subtitle-credits-on-silence")["transcript"]


@pytest.mark.parametrize(
    "text",
    [
        CREDITS,
        "中文字幕志愿者 杨茜茜",
        "Subtitles by the Amara.org community",
        "謝謝觀看！謝謝觀看！",
        "小編字幕由Amara.org社區提供",
    ],
)
def test_credits_alone_are_nothing_heard(text):
    assert read_transcript({"text": text}) == ""


@pytest.mark.parametrize(
    "text", ["謝謝", "電視的字幕怎麼打開", "字幕製作要多少錢？", "字幕由誰提供？", f"阿嬤跌倒了。{CREDITS}"]
)
def test_anything_that_a_person_may_have_said_stays(text):
    assert read_transcript({"text": text}) == text


@pytest.mark.parametrize(
    ("chances", "heard"), [([0.95], ""), ([0.95, 0.1], "你好"), ([None], "你好"), ([], "你好")]
)
def test_the_provider_can_say_that_all_of_it_was_silence(chances, heard):
    assert (
        read_transcript({"text": "你好", "segments": [{"no_speech_prob": each} for each in chances]}) == heard
    )


def test_whisper_cpps_rating_is_not_believed():
    body = {"text": "八點吃藥", "segments": [{"no_speech_prob": 0.94}]}
    assert [read_transcript(body, server) for server in ("whisper.cpp", "uvicorn")] == ["八點吃藥", ""]


@pytest.mark.parametrize("text", [" [BLANK_AUDIO]\n", "(音樂)", "（咳嗽） [noise]"])
def test_tags_for_sounds_are_no_speech_unless_words_come_with_them(text):
    assert read_transcript({"text": text}) == ""
    assert read_transcript({"text": f"{text}救命"}) == f"{text}救命"
