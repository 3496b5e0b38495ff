"""Times as people write them, as seconds that can be ordered."""

import polars as pl

DAY = 86400
CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f%#z", "%H:%M%#z")
NAMED_DAYS = ("%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d-%b-%Y")
TWITTER = "%a %b %d %H:%M:%S %z %Y"
COMMONEST = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", TWITTER)


def on_days(*days: str) -> list[str]:
    return [each for day in days for each in (*(f"{day} {clock}" for clock in CLOCKS), day)]


def filled(seconds: pl.Series, times: pl.Series, formats: list[str]) -> pl.Series:
    """Each format is tried only on the times that are still unread."""
    for each in formats:
        left = (seconds.is_null() & times.is_not_null()).arg_true()
        if not len(left):
            break
        parsed = times.gather(left).str.to_datetime(each, time_unit="us", strict=False)
        seconds = seconds.clone().scatter(left, parsed.dt.epoch("us") / 1e6)
    return seconds


def with_seconds(messages: pl.DataFrame, time_format: str | None) -> pl.DataFrame:
    """Adds `day_first` and `month_first`: two readings of each time, which differ only for dates like 03/04/26."""
    times, number = messages["time"], pl.col("time").cast(pl.Float64, strict=False)
    # A spreadsheet's count of days, or an epoch in seconds or a finer unit.
    epoch = (
        pl.when(number < 1e5).then(number * DAY).otherwise(number / 1000 ** (number.log10() / 3 - 2.7).floor().clip(0))
    )
    seconds = filled(times.clear(len(times)).cast(pl.Float64), times, [time_format] if time_format else [])
    seconds = filled(seconds.fill_null(messages.select(epoch).to_series()), times, list(COMMONEST))

    tidy = (
        times.set(seconds.is_not_null(), None)
        .str.replace(r"^(\d{4})[/.年](\d\d?)[/.月](\d\d?)日?", "$1-$2-$3 ")
        .str.replace(r"^(\d\d?)[/.-](\d\d?)[/.-](\d\d)\b", "$1/$2/20$3")
        .str.replace(r"^(\d\d?)[.-](\d\d?)[.-](\d{4})\b", "$1/$2/$3")
        .str.replace(r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"上午 ?([\d:]+)", "$1 AM")
        .str.replace(r"下午 ?([\d:]+)", "$1 PM")
        .str.replace(r"^(\d\d?:)", "1970-01-01 $1")
        .str.replace_all(r"(\d)T|,?\s+(?:at\s)?", "$1 ")
        .str.replace(r" ?(Z|UTC|GMT)$", "+00:00")
        .str.replace(r"(:\d\d(?:\.\d+)?) ([+-]\d\d:?\d\d)$", "$1$2")
        .str.strip_chars()
    )
    slashed = tidy.str.contains("/", literal=True).fill_null(False)
    seconds = filled(seconds, tidy.set(slashed, None), on_days("%Y-%m-%d", *NAMED_DAYS))
    return messages.with_columns(
        day_first=filled(seconds, tidy, on_days("%d/%m/%Y")), month_first=filled(seconds, tidy, on_days("%m/%d/%Y"))
    )
