"""The words in a transcription response, without those that a recogniser invents on silence."""

import re
from typing import Any

from app.llm.faults import ModelFault

_SURELY_SILENT = 0.8  # Whisper's own 0.6 also catches quiet speech
# Its 1.8 gives each recording the no_speech_prob of the one before, so speech after silence would be lost.
_RATES_THE_WRONG_RECORDING = "whisper.cpp"
_SOUND_TAGS = re.compile(r"\s*+(?:[\[(（][^\])）]*+[\])）]\s*+)++")  # [BLANK_AUDIO]: nobody can say brackets
# Only a whole transcript in the form of a film's credits, since most providers report no probability.
_CREDITS = re.compile(
    r"(?!.*[?？])\W*+(?:"
    r"(?:(?:本|中文|[繁简簡][體体]|中英)?字幕(?:由.{2,30}(?:提供|[製制]作)"
    r"|(?:志[願愿]者|(?:[製制]作人?|提供)[ :：]|by|[:：])\W{0,2}[^，。？嗎]{1,16})"
    r"|(?:[小字由sl].{0,30})?amara\.org(?: community|\W?社[區区群].{0,6})?"
    r"|(?:sub|capt)[a-z]{2,8} by [\w .]{1,30}"
    r"|[請请]不吝[點点][贊赞讚].{0,40}|.{0,12}(?:獨播劇場|独播剧场).{0,50}"
    r"|(?:[謝谢]{2}|感[謝谢])(?:大家|您)?的?(?:[觀观]看|收看)"
    r"|thank(?:s| you) for watching|ご視聴ありがとうございました"
    r"|terima kasih (?:telah|sudah) menonton|hãy subscribe cho kênh.{0,80})\W*+){1,3}",
    re.IGNORECASE,
)


def read_transcript(body: dict[str, Any], server: str = "") -> str:
    """The words that were heard, empty when nothing was said. Raises `ModelFault`."""
    text, segments = body.get("text"), body.get("segments")
    if not isinstance(text, str):
        raise ModelFault("garbled", "no text in the response")
    is_rated = isinstance(segments, list) and server != _RATES_THE_WRONG_RECORDING
    is_silent = is_rated and segments and all(map(_is_silent, segments))
    return "" if is_silent or _SOUND_TAGS.fullmatch(text) or _CREDITS.fullmatch(text) else text


def _is_silent(segment: object) -> bool:
    chance = segment.get("no_speech_prob") if isinstance(segment, dict) else None
    return isinstance(chance, int | float) and chance > _SURELY_SILENT
