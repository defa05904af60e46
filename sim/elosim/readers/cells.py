"""Cells as people write them, turned into names, numbers and times."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from elosim.arrays import Floats

Cells = Any  # one column of a chunk: a Series, or an array of Python objects

_BLANKS = {"", "-", "--", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}
_TRUTHS = {"true": 1.0, "false": 0.0}
_POWERS = {"": 0, "%": -2, "k": 3, "m": 6, "b": 9, "g": 9, "t": 12}
_UNSEEN = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")
_PLAIN = str.maketrans("\u2212\u2013\u2019", "--'", "$€£¥")
_SPELLED = {
    point: re.compile(
        rf"([+-]?) ?([1-9]\d{{0,2}}(?:[{group} '_]\d{{3}})+|\d+|(?=[{point}]\d))"
        rf"(?:[{point}](\d*))?(e[+-]?\d{{1,3}})? ?([%kmbgt]?)"
    )
    for point, group in (".,", ",.")
}
_EITHER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_DURATION = re.compile(r"(?:(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d\d")
_DATE = re.compile(
    r"\d+([/.-])\w+\1\d+|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d{4}"
)


class CellError(Exception):
    """A cell that cannot be read. The table adds the file, the row and the column."""

    def __init__(self, position: int, cell: object, cause: str) -> None:
        super().__init__(f"{str(cell).strip()[:60]!r} {cause}")
        self.position = position


def objects(cells: Sequence[object]) -> Cells:
    return np.fromiter(cells, dtype=object, count=len(cells))


def name(cell: object) -> str:
    """A name as text. pandas turns the whole numbers of a column with gaps into floats."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return unicodedata.normalize("NFC", str(cell)).translate(_UNSEEN).strip()


def names(cells: Cells, known: dict[str, int]) -> np.typing.NDArray[np.int32]:
    """Each cell's index in `known`, which grows as needed, or -1 for a blank."""
    try:
        codes, values = pd.factorize(getattr(cells, "array", cells))
    except TypeError:  # lists and the like
        codes, values = pd.factorize(np.array([str(cell) for cell in cells], dtype=object))
    index = [known.setdefault(text, len(known)) if text else -1 for text in map(name, values)]
    return np.asarray(np.array([*index, -1], dtype=np.int32)[codes])


def decimal_mark(cells: Cells) -> str | None:
    """The mark that the first telling cell uses: 0,5 and 1.234.567 tell, 1,234 does not."""
    for text in filterfalse(_EITHER.fullmatch, _marked(cells)):
        point, comma = (_number(text, mark) is not None for mark in ".,")
        if point != comma:
            return "." if point else ","
    return None


def numbers(cells: Cells, mark: str | None, doubtful: str) -> Floats:
    """Floats at full precision, NaN for a blank.

    While the decimal `mark` is not known, a cell with a mark among `doubtful` is refused.
    """
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if cells.dtype.kind in "biuf":
        return np.array(cells.to_numpy(dtype=float, na_value=np.nan))
    cells = np.asarray(cells, dtype=object)
    if mark is None:
        for text in _marked(cells):
            if any(sign in text for sign in doubtful) and _number(text, ".") is not None:
                cause = "may have decimals or thousands. Say which with --decimal . or --decimal ,"
                raise CellError(list(map(str, cells)).index(text), text, cause)
    if mark != ",":
        try:
            return np.where(cells == "", np.nan, cells).astype(float)
        except (TypeError, ValueError, OverflowError):
            pass
    values = [_number(cell, mark or ".") for cell in cells]
    if None in values:
        at = values.index(None)
        raise CellError(at, cells[at], _not_a_number(str(cells[at]), mark))
    return np.array(values)


def _not_a_number(text: str, mark: str | None) -> str:
    if any(_number(text, other) is not None for other in ".,"):
        return f"does not fit the decimal {'comma' if mark == ',' else 'point'} of this column"
    hint = ". For timestamps as the budget, add --axis time" if _DATE.match(text) else ""
    return f"is not a number{hint}"


def _marked(cells: Cells) -> Iterable[str]:
    if cells.dtype.kind != "O":
        return ()
    cells = cells.tolist()
    with suppress(TypeError):  # one look at the whole column, if all of it is text
        if "." not in (text := "".join(cells)) and "," not in text:
            return ()
    return (c for c in cells if isinstance(c, str) and ("." in c or "," in c))


def _number(cell: object, mark: str) -> float | None:
    """One cell, or None if it is no number with this decimal mark."""
    text = str(cell)
    if mark == "." or not isinstance(cell, str) or "." not in text:
        try:
            return float(text.replace(mark, "."))
        except ValueError:
            pass
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN).strip().lower()
    if text in _BLANKS or text in _TRUTHS:
        return _TRUTHS.get(text, np.nan)
    if match := _DURATION.fullmatch(text):
        return float(np.dot([float(part or 0) for part in match.groups()], [86400, 3600, 60, 1]))
    if text.startswith("(") and text.endswith(")"):  # how accounts write a negative
        text = "-" + text[1:-1]
    if not (match := _SPELLED[mark].fullmatch(text)):
        return None
    sign, whole, fraction, exponent, suffix = match.groups("")
    digits = "".join(filter(str.isdigit, whole))
    return float(Decimal(f"{sign}0{digits}.{fraction}{exponent}").scaleb(_POWERS[suffix]))


def day_first(cells: Cells) -> bool | None:
    """Whether dates such as 25/12/2026 put the day first, or None if none of them tells."""
    for cell in cells if cells.dtype.kind == "O" else ():
        match = _DAY_AND_MONTH.match(str(cell).strip())
        if match and (max(int(match[1]), int(match[3])) > 12 or match[2] == "."):
            return int(match[3]) <= 12
    return None


def times(cells: Cells, pattern: str | None = None, dayfirst: bool | None = None) -> Floats:
    """Seconds since 1970, NaN for a blank. A time without a zone is taken as UTC."""
    if cells.dtype.kind == "M":
        return _seconds(pd.to_datetime(cells, utc=True))
    # A time of day alone is no count of seconds: it would start again at midnight.
    if pattern is None and not any(isinstance(cell, str) and ":" in cell for cell in cells):
        try:
            seconds = numbers(cells, decimal_mark(cells), ",")
        except CellError:
            pass
        else:  # 1e11 seconds is the year 5138, so these count milli-, micro- or nanoseconds
            return seconds / 1000.0 ** np.digitize(seconds, [1e11, 1e14, 1e17])
    texts = pd.Series([str(cell).strip() for cell in cells], dtype=object)
    seconds = _seconds(
        pd.to_datetime(texts, format=pattern or "ISO8601", utc=True, errors="coerce")
    )
    for at in np.flatnonzero(np.isnan(seconds)).tolist():
        text = texts[at]
        if text.lower() in _BLANKS:
            continue
        if pattern is not None:
            raise CellError(at, text, f"does not fit the time format {pattern!r}")
        seconds[at] = _spelled_time(at, text, dayfirst)
    return seconds


def _spelled_time(at: int, text: str, dayfirst: bool | None) -> float:
    hint = "Give its format, as in --time-format '%d/%m/%Y %H:%M:%S'"
    match = _DAY_AND_MONTH.match(text)
    if match and dayfirst is None:
        raise CellError(at, text, f"may have the day or the month first. {hint}")
    if match and int(match[3 if dayfirst else 1]) > 12:
        raise CellError(at, text, "orders the day and the month unlike the dates before it")
    try:
        with warnings.catch_warnings(action="error"):  # such as a zone that would be dropped
            if _DATE.search(text):
                return float(
                    pd.to_datetime(
                        [text], format="mixed", dayfirst=bool(match and dayfirst), utc=True
                    )[0].timestamp()
                )
    except (ValueError, OverflowError, Warning):
        pass
    raise CellError(at, text, f"is not a date and time. {hint}")


def _seconds(stamps: pd.Series) -> Floats:
    return np.array((stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), dtype=float)
