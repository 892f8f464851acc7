"""Converting money between currencies."""

import re
from decimal import Decimal

from app.agent import ToolContext, ToolError
from app.features.markets.rates import Rates
from app.features.markets.spelling import code_of, figure, standard
from app.text.arithmetic import evaluate

MAX_AMOUNT = 10**12
CURRENCY_NAMES = {
    "TWD": r"新?台幣|NT[D$]?",
    "USD": r"美[金元]|US\$",
    "JPY": "日[幣圓元]|[円¥]",
    "CNY": "人民幣|RMB|¥",
    "EUR": "歐元|€",
    "KRW": "韓[幣圓元圜]|₩",
    "HKD": "港[幣元]",
    "GBP": "英鎊|£",
    "AUD": "澳[幣元]",
    "CAD": "加[幣元]",
    "SGD": "新加坡[幣元]|[新星]幣",
    "THB": "泰[銖幣]|฿",
    "IDR": "印尼[盾幣]|RUPIAH|RP",
    "VND": "越南?[盾幣]|₫",
    "PHP": "菲律賓披索|菲幣",
    "MYR": "馬幣|令吉",
}


async def exchange_rate(context: ToolContext, currency: str, to: str = "TWD", amount: str = "1") -> str:
    """Convert `amount` of `currency` into `to` (TWD), by ISO codes."""
    base, quote = _currency_code(currency), _currency_code(to or "TWD")
    if base == quote:
        raise ToolError(f"Both currencies are {base}; name the other one in `to`.")
    quantity = _read_amount(amount or "1", base)
    rate = await context.sources[Rates].between(base, quote)
    if rate is None:
        raise ToolError(f"There is no rate from {base} to {quote}. Check the ISO 4217 codes.")
    lines = [
        f"1 {base} = {_rounded(rate.value)} {quote}; 1 {quote} = {_rounded(1 / rate.value)} {base}",
        f"Reference rate of {rate.day} from {rate.source}; a bank's counter price differs.",
    ]
    if quantity != 1:
        lines.insert(0, f"{_rounded(quantity)} {base} = {_rounded(quantity * rate.value)} {quote}")
    if context.sources[Rates].is_old(rate.day):
        lines.append("This rate is out of date: say so, or try web_search.")
    return "\n".join(lines)


def _currency_code(typed: str) -> str:
    code = code_of(standard(typed), CURRENCY_NAMES)
    if not re.fullmatch("[A-Z]{3}", code) or standard(typed) == "¥":  # yen or yuan
        raise ToolError(f"{typed!r} is not a known currency. Give its ISO 4217 code, such as JPY.")
    return code


def _read_amount(typed: str, currency: str) -> float:
    """Only its own currency's name may come with it: in `1000台幣` of JPY the two were swapped."""
    text = standard(typed)
    if currency != "TWD" and re.search(CURRENCY_NAMES["TWD"], text):
        raise ToolError(f"The amount is in TWD: give TWD as `currency` and {currency} as `to`.")
    if re.search(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?!\d)", text):  # Rp 50.000 is fifty thousand
        raise ToolError(f"Cannot read {typed!r}: is the dot a thousands mark? Write 50000 or 50.5.")
    value = evaluate(re.sub(f"{CURRENCY_NAMES.get(currency, currency)}|{currency}", "$", text)).value
    if not 0 < value <= MAX_AMOUNT:
        raise ToolError(f"The amount must be above 0 and at most {MAX_AMOUNT:,}.")
    return float(value)


def _rounded(value: float) -> str:
    return figure(Decimal(f"{value:.2f}" if abs(value) >= 100 else f"{value:.5g}"))
