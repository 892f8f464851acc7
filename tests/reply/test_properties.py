import random
import re

import pytest

from app.reply import clean_reply, clean_with_report, salvage_tool_calls
from tests.reply.corpus import TOOLS, load

GIVEN = load("clean")
LEAKS = [case for case in GIVEN if case["kind"] in ("reasoning", "tool_markup", "special_token")]
# Until its closer arrives, reasoning without an opener cannot be told from an answer.
OPENERLESS = ("reasoning-orphan-close", "reasoning-mm-orphan-close", "reasoning-harmony-detokenised")
CUTTABLE = [case for case in LEAKS if "literal" not in case["id"] and case["id"] not in OPENERLESS]
MARKS = [
    *"*_#`~<>[]()|\\$&{}^-+!:\n \t中这の\x00\x02\x0e\ud83d😀",
    "**",
    "```",
    "\n\n",
    "$$",
    "\\frac",
    "http://a",
]


def mangled(seed):
    """Pieces of real cases, spliced together with stray marks."""
    rng = random.Random(seed)
    pieces = []
    for _ in range(rng.randint(1, 8)):
        source = rng.choice(GIVEN)["input"]
        start = rng.randrange(len(source))
        pieces += (source[start : start + rng.randint(1, 80)], *rng.choices(MARKS, k=rng.randint(0, 5)))
    return "".join(pieces)


def test_any_text_gives_sendable_text_and_never_raises():
    for seed in range(3000):
        text = mangled(seed)
        output = clean_reply(text)
        assert not re.search("[\x00-\x08\x0b-\x1f\ud800-\udfff]", output), text
        assert clean_with_report(text).text == output, text
        assert clean_reply(output) == output, text
        salvage_tool_calls(text, TOOLS)


@pytest.mark.parametrize("case", CUTTABLE, ids=lambda case: case["id"])
def test_a_leak_cut_anywhere_shows_only_the_start_of_its_answer(case):
    text = case["input"]
    answer = clean_reply(text)
    shown = {text[:end]: clean_reply(text[:end]) for end in range(len(text))}
    assert {
        cut: output for cut, output in shown.items() if not answer.startswith(output.replace("`", ""))
    } == {}


@pytest.mark.parametrize("case", load("salvage"), ids=lambda case: case["id"])
def test_a_call_cut_anywhere_never_runs_with_a_shortened_value(case):
    text = case["input"]
    first = text.find("</think>") + len("</think>") if "orphan" in case["id"] else 0
    whole = [(call["name"], call["arguments"]) for call in case["calls"]]
    for end in range(first, len(text)):
        for call in salvage_tool_calls(text[:end], TOOLS, truncated=True):
            assert (call.name, call.arguments) in whole, text[:end]
        for call in salvage_tool_calls(text[:end], TOOLS):
            assert any(
                call.name == name and call.arguments.items() <= arguments.items() for name, arguments in whole
            ), text[:end]


def test_text_without_markup_comes_back_unchanged():
    words = "阿嬤 明天 里長 干貝 台北 OK think final 3.5 100% 7:30 1/2 2*3 18~23 $65 a_b"
    words += " （週六） 「好」 😀 👨‍👩‍👧 ありがとう"
    gaps = (
        "，",
        "。",
        "、",
        "！",
        " ",
        "  ",
        ", ",
        "\n",
        "\n\n",
        "\n\n\n",
        "\n- ",
        "\n2. ",
        "\n　　",
        "\n    ",
    )
    rng = random.Random(1)
    for _ in range(2000):
        text = "".join(rng.choice(words.split()) + rng.choice(gaps) for _ in range(rng.randint(1, 15))) + "好"
        assert clean_reply(text) == text


def test_lines_that_are_right_alone_are_right_together():
    lines = [case["input"] for case in GIVEN if case["kind"] == "preserve"]
    rng = random.Random(2)
    for _ in range(1500):
        text = "\n".join(rng.sample(lines, 4))
        assert clean_reply(text) == text
