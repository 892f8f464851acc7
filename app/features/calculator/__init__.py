"""Exact sums, which a model gets wrong."""

from decimal import Context, Inexact

from app.agent import Feature, Tool, ToolContext
from app.text.arithmetic import MAX_DIGITS, evaluate


async def calculate(context: ToolContext, expression: str) -> str:
    """Exact arithmetic. expression: + - * / ^ % sqrt round."""
    result = evaluate(expression)
    digits = Context(prec=MAX_DIGITS)
    value = digits.divide(result.value.numerator, result.value.denominator)
    is_exact = result.is_exact and not digits.flags[Inexact]
    if not is_exact:
        digits.prec = min(max(value.adjusted() + 7, 12), 40)
    note = " (a±b% adds or takes off b% of a)" if result.took_share else ""
    return f"{expression.rstrip('=＝?？。 ')} {'=' if is_exact else '≈'} {value.normalize(digits):,f}{note}"


FEATURE = Feature(name="calculator", tools=[Tool(calculate)])
