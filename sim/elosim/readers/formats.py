"""Each table format as chunks of raw cells, so that memory does not grow with the file's text."""

import csv
import gzip
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, product, repeat
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from elosim.errors import InputError
from elosim.readers.cells import Cells

CHUNK = 10_000
TITLE_LINES = 100
_SEPARATORS = ",\t;| "
_GUARD = re.compile(r"^'(?= *[-=+@\t\r])")  # what keeps a spreadsheet from running a name

Rows = list[list[str]]
Chunk = tuple[Any, dict[str, Cells]]  # the number of each row, and the wanted columns


def key(column: object) -> str:
    """What is left of a column's name without letter case, spaces and punctuation."""
    text = str(column).casefold()
    return "".join(filter(str.isalnum, text)) or text.strip()


class Header:
    """Finds the wanted columns among those of one file, and keeps what was learnt on the way."""

    def __init__(self, source: str, wanted: Iterable[str]) -> None:
        self.source = source
        self.wanted = {column: key(column) for column in wanted}
        self.seen: dict[str, None] = {}
        self.separator = ""
        self.warnings: list[str] = []

    def find(self, columns: Iterable[object]) -> dict[str, int]:
        """The position of each wanted column that is there. Its exact spelling comes first."""
        texts = [str(column).strip() for column in columns]
        self.seen.update(dict.fromkeys(filter(None, texts)))
        keys = [key(text) for text in texts]
        found = {}
        for column, wanted in self.wanted.items():
            alike = [i for i, other in enumerate(keys) if other == wanted]
            alike = [i for i in alike if texts[i] == column] or alike
            if len(alike) > 1:
                raise InputError(f"{self.source}: {len(alike)} columns are named {column!r}")
            if alike:
                found[column] = alike[0]
        return found

    def error(self, row: object, cause: str) -> InputError:
        return InputError(f"{self.source}, row {row}: {cause}")


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """A text file. Trouble in reading it becomes an InputError."""
    try:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path}: not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (OSError, EOFError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def file_chunks(path: Path, header: Header, encoding: str | None) -> Iterator[Chunk]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: workbooks are not read. Save the sheet as CSV")
    if suffix in (".parquet", ".pq"):
        yield from _parquet(path, header)
        return
    with opened(path, encoding) as file:
        head = list(islice(file, TITLE_LINES))
        start = "".join(head).lstrip()
        if not start:
            raise InputError(f"{path}: the file is empty")
        if "\0" in start:
            cause = "not plain text, as it holds NUL characters"
            raise InputError(f"{path}: {cause}. If it is UTF-16, add --encoding utf-16-le")
        if suffix in (".jsonl", ".ndjson", ".json") or start.startswith('{"'):
            records = _json_array if start.startswith("[") else _json_lines
            yield from _records(records(chain(head, file), header), header)
        else:
            yield from _delimited(head, file, header)


def frame_chunk(frame: pd.DataFrame, header: Header) -> Chunk:
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    if levels:
        frame = frame.reset_index(levels)
    columns = {column: frame.iloc[:, i] for column, i in header.find(frame.columns).items()}
    if columns and next(iter(columns.values())).hasnans:
        filled = frame.notna().any(axis=1).to_numpy()
        return frame.index[filled], {column: cells[filled] for column, cells in columns.items()}
    return frame.index, columns


def _parquet(path: Path, header: Header) -> Iterator[Chunk]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{path}: Parquet needs pip install 'elosim[parquet]'") from None
    try:
        with path.open("rb") as raw, pyarrow.parquet.ParquetFile(raw) as file:
            there = file.schema_arrow.names
            found = {column: there[i] for column, i in header.find(there).items()}
            first = 1
            for batch in file.iter_batches(10 * CHUNK, columns=sorted(set(found.values()))):
                cells = {column: batch[field].to_pandas() for column, field in found.items()}
                yield np.arange(first, first + len(batch)), cells
                first += len(batch)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _find_header(head: list[str], header: Header) -> tuple[int, str]:
    """The first line that, split at some separator, names the most wanted columns."""
    wanted = set(header.wanted.values())

    def fit(choice: tuple[int, str]) -> tuple[int, bool, int]:
        line, separator = choice
        cells = next(csv.reader([head[line]], delimiter=separator, skipinitialspace=True))
        named = len(wanted.intersection(map(key, cells)))
        # Prose has spaces too, and without a wanted name the top line is the best guess.
        return named, separator != " ", len(cells) if named or not line else min(len(cells), 2)

    lines = (i for i, line in enumerate(head) if line.strip())
    return max(product(lines, _SEPARATORS), key=fit)


def _batches(lines: Iterable[str], number: int, header: Header) -> Iterator[tuple[int, Rows]]:
    """The header alone, then the rows in chunks, each with the number of its first row."""
    # Tab-separated logs are often written without quoting, so a cell may start with a quote.
    strict = header.separator != "\t"
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=strict)
    unclosed = 'a cell opens with " and does not close with it'
    for size in chain([1], repeat(CHUNK)):
        rows: Rows = []
        before = reader.line_num
        try:
            rows.extend(islice(reader, size))
        except csv.Error:
            raise header.error(number + len(rows), unclosed) from None
        if not rows:
            return
        if size == 1:
            swallowed = re.compile(rf"[\r\n][^\t\r\n]+(\t[^\t\r\n]*){{{len(rows[0]) - 1}}}")
        elif not strict and reader.line_num - before > len(rows):
            for i, row in enumerate(rows):
                if any(map(swallowed.search, row)):
                    raise header.error(number + i, unclosed)
        yield number, rows
        number += len(rows)


def _delimited(head: list[str], rest: Iterable[str], header: Header) -> Iterator[Chunk]:
    csv.field_size_limit(2**31 - 1)  # logs keep whole programs in a cell
    line, header.separator = _find_header(head, header)
    batches = _batches(chain(head[line:], rest), line + 1, header)
    titles = next(batches)[1][0]
    found = header.find(titles)
    yield [], dict.fromkeys(found)  # a missing column is told before any trouble in the rows
    width, last = len(titles), max(found.values(), default=0)
    again = {titles[0], "\ufeff" + titles[0]}  # files that were joined repeat their header
    for number, rows in batches:
        numbers = np.arange(number, number + len(rows))
        odd = [
            i
            for i, row in enumerate(rows)
            if len(row) != width or not row[0].strip() or row[0] in again
        ]
        if skipped := {i for i in odd if not _mend(rows[i], number + i, titles, last, header)}:
            rows = [row for i, row in enumerate(rows) if i not in skipped]
            numbers = np.delete(numbers, list(skipped))
        yield numbers, {column: _objects([row[i] for row in rows]) for column, i in found.items()}


def _mend(row: list[str], number: int, titles: list[str], last: int, header: Header) -> bool:
    """Pads a short row. False for one without data: empty, a comment, or the header again."""
    width, text = len(titles), "".join(row).strip()
    if not text or (len(row) < width and text[0] in "#`") or key(text) == key("".join(titles)):
        return False
    if "".join(row[width:]).strip():
        cause = f"{len(row)} cells under a header of {width}"
        raise header.error(number, f"{cause}. A cell with {header.separator!r} in it needs quotes")
    if len(row) <= last and not header.warnings:
        header.warnings.append(
            f"{header.source}, row {number}: a row ends before the column "
            f"{titles[len(row)]!r}. Such cells were read as blank."
        )
    row.extend([""] * (width - len(row)))
    return True


def unguarded(name: str) -> str:
    """A name without the apostrophe that our own CSV files put before a formula."""
    return _GUARD.sub("", name)


def _json_lines(lines: Iterable[str], header: Header) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too large")
                raise header.error(number, f"not one JSON object on one line ({cause})") from None


def _json_array(lines: Iterable[str], header: Header) -> Iterator[tuple[int, object]]:
    try:
        return enumerate(json.loads("".join(lines)), 1)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{header.source}: not valid JSON ({error})") from None


def _records(records: Iterator[tuple[int, object]], header: Header) -> Iterator[Chunk]:
    """Every wanted column of JSON objects, since a key may first turn up on the last line."""
    keys: tuple[str, ...] | None = None
    while True:
        numbers: list[int] = []
        columns: dict[str, list[object]] = {column: [] for column in header.wanted}
        for number, record in islice(records, CHUNK):
            if not isinstance(record, dict):
                raise header.error(number, "not a JSON object")
            record = _flat(record)
            if keys != tuple(record):
                keys = tuple(record)
                found = header.find(keys)
            numbers.append(number)
            for column, cells in columns.items():
                cells.append(record[keys[found[column]]] if column in found else None)
        if not numbers:
            return
        yield np.array(numbers), {column: _objects(cells) for column, cells in columns.items()}


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Nested objects under dotted names, such as usage.total_tokens."""
    if dict not in map(type, record.values()):
        return record
    flat = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{name}.{inner}": cell for inner, cell in _flat(value).items()})
        else:
            flat[name] = value
    return flat


def _objects(cells: Sequence[object]) -> Cells:
    return np.fromiter(cells, dtype=object, count=len(cells))
