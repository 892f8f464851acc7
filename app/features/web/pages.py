"""Reading a link. A page must not be able to carry family data out through what is opened next."""

import re

from app.agent import ToolContext, ToolError
from app.agent.searching import search_messages
from app.agent.transcript import shortened
from app.readers import Unreadable
from app.reply import find_urls
from app.store import BOT

MAX_PAGE_CHARACTERS = 11_000
MAX_PAGES_PER_TURN = 3  # the choice and order of many links could spell out a secret
_SCHEME = re.compile("https?://", re.IGNORECASE)
_HOST = re.compile("[^/?#]*")
# People also post links without their scheme, and right against Chinese words.
_BARE_START = re.compile(
    r"(?<![\w./@%=&?#+~-])(?=(?:[a-z0-9-]{1,63}\.){1,9}[a-z]{2})", re.IGNORECASE | re.ASCII
)


async def read_url(context: ToolContext, url: str) -> str:
    """Read a page or PDF. url: exactly as posted here or found by search."""
    url = url if _SCHEME.match(url) else f"https://{url}"
    if url not in context.found_urls and not await _was_posted(context, url):
        raise ToolError(
            "Refused: nobody posted exactly this URL here, and no search returned it. Copy it unchanged."
        )
    if len(context.opened_urls) >= MAX_PAGES_PER_TURN:
        raise ToolError(
            f"Refused: at most {MAX_PAGES_PER_TURN} pages for one question. Say which were not read."
        )
    context.opened_urls.append(url)
    try:
        page = await context.services.readers.read_url(url)
    except Unreadable as error:
        raise ToolError(f"The page could not be read ({error}). Say so; do not guess its content.") from None
    if not page.text:
        raise ToolError("It holds only pictures. Ask the user to post it as a file or a screenshot.")
    return context.as_data("web page", shortened(page.text, MAX_PAGE_CHARACTERS))


async def _was_posted(context: ToolContext, url: str) -> bool:
    host = _HOST.findall(url.partition("://")[2])[0]
    posts = await search_messages(context, [host], 200)
    return any(post.speaker_id != BOT and url in _addresses_in(post.text) for post in posts)


def _addresses_in(text: str) -> set[str]:
    """A message's whole addresses. Chinese at the end of one may belong to it, so each reading counts."""
    addresses = set()
    for word in text.split():
        if not _SCHEME.search(word):
            word = _BARE_START.sub("https://", word)
        addresses.update(find_urls(word))
        if start := _SCHEME.search(word):
            address = word[start.start() :]
            addresses |= {
                address,
                *(re.split(end, address)[0] for end in ("[^!-~]", "[，。！？、；「」（）]")),
            }
    return addresses
