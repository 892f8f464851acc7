import pytest

from app.reply import clean_reply, clean_with_report, salvage_tool_calls
from tests.reply.corpus import CASES, faults, load, salvaged

MISSES = {
    "awkward-markdown-8": "> before a number may compare, so it stays",
    "awkward-markdown-14": "the first line of a reply loses its indent, even in code",
    "awkward-markdown-19": "<s> is read as a model's start token, not as struck text",
    "awkward-markdown-26": "==text== may be decoration, so it stays",
    "awkward-cjk_emphasis-15": "stars before 、 may end a masked name, so they stay",
    "awkward-preserve-70": "<answer> is read as a model's wrapper unless it is in code",
    "awkward-script-24": "a Japanese name without kana or quotes is read as Simplified",
    "awkward-qwen-3": "a call's own closer inside a JSON string ends it, so it does not run",
    "family-cjk_emphasis-22": "a star between Chinese and a digit may multiply, so it stays",
    "closing-reasoning-12": "Chinese before a second, orphan closer is taken for reasoning",
}


def each(pattern, key="id"):
    cases = load(*sorted(path.stem for path in CASES.glob(pattern)))
    return pytest.mark.parametrize(
        "case", [pytest.param(case, id=case[key], marks=marks(case[key])) for case in cases]
    )


def marks(name):
    return [pytest.mark.xfail(reason=MISSES[name], strict=True)] if name in MISSES else []


@each("clean*.jsonl")
def test_nothing_raw_is_shown_and_nothing_right_is_damaged(case):
    output = clean_reply(case["input"])
    assert not faults(case, output), output
    assert clean_with_report(case["input"]).text == output


@each("salvage*.jsonl")
def test_exactly_the_safe_calls_are_salvaged(case):
    # Compared as text too, because True == 1.
    assert repr(salvaged(case)) == repr(case["calls"])
    if case["calls"]:
        assert clean_with_report(case["input"]).held_call


@each("smollm3-recordings.jsonl", key="case")
def test_a_recording_gives_clean_text_a_call_or_nothing(case):
    choice = case["response"]["choices"][0]
    content, truncated = choice["message"]["content"], choice["finish_reason"] == "length"
    text = clean_reply(content)
    calls = salvage_tool_calls(content, case["request"].get("tools"), truncated=truncated)

    is_call = content.startswith("<tools>")
    answer = "" if is_call else content.rpartition("</think>")[2].partition("<think>")[0].strip()
    assert [call.name for call in calls] == (["web_search"] if is_call and not truncated else [])
    assert bool(text) == bool(answer)
    assert len(answer) * 0.5 <= len(text) <= len(answer) * 1.2
    assert not [mark for mark in ("<", "**", "##", "|", "用户", "the user") if mark in text]
