"""Stage 1: remove the model's reasoning."""

from app.reply.dialects import Kind
from app.reply.scanner import remove_spans, scan


def strip_reasoning(text: str) -> str:
    """Remove reasoning blocks, closed or not, and everything before a closer that has no opener."""
    return remove_spans(text, (span for span in scan(text) if span.kind is Kind.REASONING))
