"""The forecast, and typhoon days off."""

import re
import unicodedata
from datetime import date, timedelta

from app.agent import ToolContext, ToolError
from app.features.weather.closures import URL as CLOSURES_URL
from app.features.weather.closures import Closures
from app.features.weather.forecast import MAX_DAYS, Forecast, Forecasts
from app.features.weather.places import Place, find_places, near_home
from app.store.features.facts import FACTS

CREDIT = "天氣資料：Open-Meteo.com（CC BY 4.0） https://open-meteo.com/"
MOUNTAIN_METRES = 500
WHOLE_COUNTRY = re.compile("全[台臺國]|[台臺]灣|(?i:taiwan|all)|")
CLOSURE_GUIDANCE = (
    "Keep its wording. A sentence that names a township or school covers only that; "
    "a day or place that it omits is not announced yet."
)


async def weather(context: ToolContext, place: str, days: int = 3, closures: bool = False) -> str:
    """Forecast. place: Taiwan county/township in Chinese, or abroad "City, Country" in English. days: 1-16.
    closures: the official 停班停課 notice instead."""
    if closures:
        return await _closures(context, place)
    if not place:
        raise ToolError("Ask which place.")
    if days < 1:
        raise ToolError(f"days counts from today, 1 to {MAX_DAYS}.")
    places = find_places(place)
    chosen, remark = await _in_taiwan(context, places) if places else await _abroad(context, place)
    forecast = await context.sources[Forecasts].at(chosen)
    await context.add_footer(CREDIT)
    lines = [f"{chosen.name}{remark}. Open-Meteo, not 氣象署; no warnings.", *_describe(forecast, days)]
    if chosen.county and forecast.elevation > MOUNTAIN_METRES:
        lines.append(f"This is the area's centre, {forecast.elevation:.0f} m up; lower villages are warmer.")
    if days > len(forecast.days):
        lines.append("There is no forecast further ahead.")
    return "\n".join(lines)


async def _in_taiwan(context: ToolContext, places: list[Place]) -> tuple[Place, str]:
    if len(places) == 1:
        return places[0], ""
    facts = await context.read(lambda scope: [fact for chat in scope.readable for fact in FACTS.all(chat)])
    if len(at_home := near_home(places, [fact.text for fact in facts])) == 1:
        return at_home[0], " (assumed from the home town)"
    # 新竹 and 嘉義 alone mean the city, and its county is next door.
    if all(place.name == place.county for place in places):
        return places[0], ""
    raise ToolError(f"Ask which one: {'、'.join(place.name for place in places)}")


async def _abroad(context: ToolContext, place: str) -> tuple[Place, str]:
    town, *regions = (part.strip() for part in unicodedata.normalize("NFKC", place).casefold().split(","))
    # The geocoder misreads Chinese: 北京 finds villages.
    if re.search("[一-鿿]", town) or not (found := await context.sources[Forecasts].places_called(town)):
        raise ToolError(
            f"No place called {place}. In Taiwan give its county or township in Traditional Chinese; "
            'abroad give "City, Country" in English.'
        )
    regions = [{"usa": "us", "uk": "gb"}.get(region, region) for region in regions]

    def regions_matched(each: Place) -> int:
        return len(set(regions) & set(each.name.casefold().split(", ")))

    best = max(found, key=regions_matched)
    if regions and not regions_matched(best):
        return best, f" (not confirmed to be in {regions[-1]}: check that it is the place meant)"
    return best, ""


def _describe(forecast: Forecast, days: int) -> list[str]:
    def shown(value: object) -> object:
        return "?" if value is None else value

    now = forecast.now
    return [
        f"{now.time} local: {shown(now.sky)} {shown(now.temperature)}°C, "
        f"feels {shown(now.feels_like)}°C, humidity {shown(now.humidity)}%",
        *(
            f"{each.day:%Y-%m-%d %a} {shown(each.sky)} {shown(each.low)}~{shown(each.high)}°C, "
            f"rain {shown(each.rain_chance)}%"
            for each in forecast.days[:days]
        ),
    ]


async def _closures(context: ToolContext, place: str) -> str:
    counties = list(dict.fromkeys(each.county for each in find_places(place)))
    if not counties and not WHOLE_COUNTRY.fullmatch(place):
        raise ToolError(f"No county or township called {place}. Give one in Traditional Chinese, or 全台.")
    notice = await context.sources[Closures].notice()
    today = context.sources.today()
    lines = [f"Notice of {notice.day}, updated {notice.updated or 'at an unstated time'}. Today is {today}."]
    if notice.by_county:
        lines += [
            f"{county}: {_with_dates(notice.by_county.get(county) or 'no announcement', notice.day)}"
            for county in counties or notice.by_county
        ]
    else:
        lines.append(f"無停班停課訊息: as of {notice.day}, nothing is announced anywhere.")
    quoted = context.as_data(f"人事行政總處 {CLOSURES_URL}", "\n".join(lines))
    return f"{quoted}\n{CLOSURE_GUIDANCE}"


def _with_dates(announcement: str, day: date) -> str:
    """Just after midnight the page can still be yesterday's, and its 明天 is today."""
    return announcement.replace("今天", f"{day} ").replace("明天", f"{day + timedelta(days=1)} ")
