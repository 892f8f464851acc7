"""Searching the web."""

from app.agent import ToolContext, ToolError
from app.sources.fetching import SourceError
from app.sources.search import WebSearch


async def web_search(context: ToolContext, query: str) -> str:
    """Search the web for current or uncertain facts. query: a few keywords."""
    if not query:
        raise ToolError("The query is empty.")
    try:
        results = await context.sources[WebSearch].find(query)
    except SourceError as error:
        # The usual advice for a failed source, to search instead, would send the model round in a circle.
        raise ToolError(f"The search failed ({error.cause}). Say so; do not say nothing was found.") from None
    if not results:
        return "The search worked and found nothing. Try other words."
    context.found_urls.update(result.url for result in results)
    return context.as_data(f"web search on {context.now:%Y-%m-%d}", "\n\n".join(map(str, results)))
