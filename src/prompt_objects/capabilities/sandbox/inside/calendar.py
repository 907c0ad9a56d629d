"""The names and the lengths of months."""

from datetime import date

month_name = ["", *[date(2024, month, 1).strftime("%B") for month in range(1, 13)]]
day_name = [date(2024, 1, day).strftime("%A") for day in range(1, 8)]
month_abbr, day_abbr = [name[:3] for name in month_name], [name[:3] for name in day_name]


def weekday(year: int, month: int, day: int) -> int:
    return date(year, month, day).weekday()


def monthrange(year: int, month: int) -> tuple[int, int]:
    start = date(year, month, 1)
    return start.weekday(), 31 if month == 12 else (date(year, month + 1, 1) - start).days


def isleap(year: int) -> bool:
    return monthrange(year, 2)[1] == 29
