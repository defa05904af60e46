"""Named columns of a CSV, TSV, JSON Lines or Parquet file, or of a DataFrame."""

import codecs
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from elosim.arrays import Bools, Floats, Ints
from elosim.errors import InputError, listed
from elosim.readers import cells, formats
from elosim.readers.delimited import unguarded
from elosim.readers.header import Chunk, Header, key

TableSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Names:
    """A column of text."""

    codes: np.typing.NDArray[np.int32]  # [row] index into `labels`, or -1 for a blank
    labels: tuple[str, ...]  # distinct, in the order of first appearance

    def among(self, wanted: Callable[[str], object]) -> Bools:
        """[row] Whether its name passes this test."""
        return np.array([*(bool(wanted(label)) for label in self.labels), False])[self.codes]

    def sorted(self) -> tuple[Ints, tuple[str, ...]]:
        """The names that are in use, sorted, and each row's index into them. None is blank."""
        used = np.flatnonzero(np.bincount(self.codes)).tolist()
        used.sort(key=self.labels.__getitem__)
        index = np.zeros(len(self.labels), dtype=np.int64)
        index[used] = np.arange(len(used))
        return index[self.codes], tuple(self.labels[code] for code in used)

    def __getitem__(self, row: int) -> str:
        return self.labels[self.codes[row]] if self.codes[row] >= 0 else ""


@dataclass(frozen=True)
class Table:
    """Columns under the names that were asked for. An optional one that is absent has no key."""

    source: str
    rows: Any  # [row] its number as a spreadsheet shows it, or its label in a DataFrame
    names: dict[str, Names]
    numbers: dict[str, Floats]  # NaN for a blank; times are seconds since 1970
    warnings: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    def error(self, row: int, cause: str) -> InputError:
        """The error for the row at this position."""
        return InputError(f"{self.source}, row {self.rows[row]}: {cause}")

    def refuse(self, bad: Bools, cause: Callable[[int], str]) -> None:
        """Raises for the first bad row, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            raise self.error(row, cause(row))

    def filled(self, column: str) -> Names:
        """A column of text in which no cell may be blank."""
        self.refuse(self.names[column].codes < 0, lambda _: f"{column} is blank")
        return self.names[column]

    def take(self, rows: Bools | Ints) -> "Table":
        names = {c: Names(own.codes[rows], own.labels) for c, own in self.names.items()}
        numbers = {column: values[rows] for column, values in self.numbers.items()}
        return Table(self.source, np.asarray(self.rows)[rows], names, numbers, self.warnings)


def read_table(
    source: TableSource,
    required: Collection[str],
    optional: Collection[str] = (),
    *,
    numbers: Collection[str] = (),
    times: Collection[str] = (),
    decimal: str | None = None,
    time_format: str | None = None,
    encoding: str | None = None,
    empty: bool = False,
    later: Collection[str] = (),
    label: str = "the DataFrame",
    hint: Callable[[str], str] = lambda column: "",
    prepare: Callable[[dict[str, cells.Cells]], None] = lambda chunk: None,
) -> Table:
    """The columns are text, except for those named in `numbers` and `times`.

    `empty` allows a table without rows. `label` names a DataFrame in errors, and `hint` says what
    to do about a missing column. `prepare` may change each chunk of raw cells before it is read.
    """
    _check(source, decimal, encoding)
    chunks: Iterable[Chunk]
    if isinstance(source, pd.DataFrame):
        header = Header(label, [*required, *optional])
        chunks = [formats.frame_chunk(source, header)]
    else:
        header = Header(os.fspath(source), [*required, *optional])
        chunks = formats.file_chunks(Path(source).expanduser(), header, encoding)

    rows, parts = [], defaultdict(list)
    known: dict[str, dict[str, int]] = defaultdict(dict)
    marks: dict[str, str | None] = dict.fromkeys(numbers, decimal)
    dayfirst = None
    for numbered, chunk in chunks:
        if any(column not in chunk for column in required):
            break
        if not len(numbered):
            continue
        prepare(chunk)
        for column, raw in chunk.items():
            if column in times and dayfirst is None:
                dayfirst = cells.day_first(raw)
            elif column in numbers and marks[column] is None:
                marks[column] = cells.decimal_mark(raw)
        # A column that does not tell its decimal mark takes that of the others.
        usual = next(filter(None, marks.values()), None)
        doubtful = ".," if header.separator == ";" else ","
        for column, raw in chunk.items():
            try:
                if column in times:
                    part: Any = cells.times(raw, time_format, dayfirst)
                elif column in numbers:
                    part = cells.numbers(raw, marks[column] or usual, doubtful)
                else:
                    part = cells.names(raw, known[column])
            except cells.CellError as error:
                raise header.error(numbered[error.position], f"{column} {error}") from None
            parts[column].append(part)
        rows.append(numbered)

    if not (header.seen or rows or empty):
        raise InputError(f"{header.source}: the file is empty")
    there = set(map(key, header.seen))
    for column in required:
        # JSON records have no header, so a key is missing until its first value is logged.
        if empty and (not header.seen or (header.keyed and column in later)):
            there.add(header.wanted[column])
        if header.wanted[column] not in there:
            raise InputError(f"{_missing(column, header)}{hint(column)}")
    if not rows:
        if not empty:
            raise InputError(f"{header.source}: no rows under the header")
        blank = Names(np.empty(0, dtype=np.int32), ())
        values = dict.fromkeys([*numbers, *times], np.empty(0))
        return Table(header.source, [], dict.fromkeys(required, blank), values, [])
    table = Table(header.source, joined(rows), {}, {}, header.warnings)
    for column in [column for column in parts if header.wanted[column] in there]:
        whole = joined(parts.pop(column))
        if column in known:
            names = Names(whole, tuple(known[column]))
            table.names[column] = renamed(names, unguarded) if header.separator else names
        else:
            table.numbers[column] = whole
    return table


def renamed(names: Names, change: Callable[[str], str]) -> Names:
    """Names changed one by one. Those that become equal are merged."""
    index: dict[str, int] = {}
    codes = [index.setdefault(change(label), len(index)) for label in names.labels]
    return Names(np.array([*codes, -1], dtype=np.int32)[names.codes], tuple(index))


def joined(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _check(source: object, decimal: str | None, encoding: str | None) -> None:
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(f"a table is a path or a DataFrame, not {type(source).__name__}")
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    try:
        if encoding is not None:
            "a".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16") from None


def _missing(column: str, header: Header) -> str:
    spare = {key(name): name for name in header.seen if key(name) not in header.wanted.values()}
    close = get_close_matches(key(column), spare, n=1, cutoff=0.7)
    guess = f" Is it {spare[close[0]]!r}?" if close else ""
    there = listed((repr(name[:40]) for name in header.seen), 10) or "none"
    return f"{header.source}: no column {column!r} in the header, which has {there}.{guess}"
