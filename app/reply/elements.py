"""Arguments written as tags. Their values are raw, unescaped text, so no XML parser can read them."""

import re

_OPENER = re.compile(
    r"""\s*+<(?:parameter(?:=|\s+name ?= ?)["'“]?(?P<named>[\w.-]{1,64})["'”]?[^<>\n]{0,60}?"""
    r"""|(?P<tag>[A-Za-z_][\w.-]{0,63})(?: \w{1,20}="[^"<>]{0,40}"){0,3} ?)(?P<empty>/)?>"""
)
_VALUE_WITHOUT_OPENER = re.compile(r"(?P<value>(?:[^<]|<(?![/A-Za-z]))*+)</(?P<tag>[A-Za-z_][\w.-]{0,63})>")
_ANY_TAG = re.compile(r"</?[A-Za-z_]")
_NOTHING_MORE = re.compile(r"\s*+(?:</[^<>]*+|\](?:<(?:\][a-z]{0,7}\[?)?)?)?\Z")


class Elements(list[tuple[str, str]]):
    """Names with their untyped text, in order. A name may repeat."""


def read_elements(body: str, *, closed: bool = False) -> Elements | None:
    """The elements that make up `body`; None if one is cut off or anything else stands among them.

    `closed` says that the call's own closer follows, so a last value without a closer is still whole.
    """
    elements = Elements()
    position = 0
    while not _NOTHING_MORE.match(body, position):
        if opener := _OPENER.match(body, position):
            found = _read_value(body, opener, closed)
            if found is None:
                return None
            value, position = found
            elements.append((opener["named"] or opener["tag"], value))
        elif (bare := _VALUE_WITHOUT_OPENER.match(body, position)) and bare["tag"] != "parameter":
            elements.append((bare["tag"], bare["value"]))
            position = bare.end()
        else:
            return None
    return elements


def _read_value(body: str, opener: re.Match[str], closed: bool) -> tuple[str, int] | None:
    start = opener.end()
    if opener["empty"]:
        return "", start
    if opener["named"]:
        # MiniMax mixes its two grammars, and Qwen forgets closers.
        ends = rf"</(?:parameter|{re.escape(opener['named'])})>|(?=<parameter[= ])"
        if end := re.compile(ends).search(body, start):
            return body[start : end.start()], end.end()
    else:
        depth = 1
        for tag in re.compile(rf"<(/?){re.escape(opener['tag'])}>|<(/)parameter>").finditer(body, start):
            depth += -1 if tag[1] or tag[2] else 1
            if depth == 0:
                return body[start : tag.start()], tag.end()
    return (body[start:], len(body)) if closed and not _ANY_TAG.search(body, start) else None
