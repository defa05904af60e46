"""CSV and its relatives, with whatever people put above and between the rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice, product, repeat

import numpy as np
import pandas as pd

from elosim.readers.cells import objects
from elosim.readers.header import Chunk, Header, key

_SEPARATORS = ",\t;| "
_GUARD = re.compile(r"^'(?= *[-=+@\t\r])")  # what keeps a spreadsheet from running a name


def chunks(head: list[str], rest: Iterator[str], header: Header, size: int) -> Iterator[Chunk]:
    """`head` is the first lines of the file, among which the header is looked for."""
    csv.field_size_limit(2**31 - 1)  # logs keep whole programs in a cell
    line, header.separator = _find_header(head, header)
    lines = chain(head[line:], rest)
    (titles,) = _rows(lines, 1, line + 1, header)
    found = header.find(titles)
    yield [], dict.fromkeys(found)  # a missing column is told before any trouble in the rows
    number, last = line + 2, max(found.values(), default=0)
    while block := list(islice(lines, size)):
        numbers = np.arange(number, number + len(block))
        if (frame := _regular(block, titles, list(found.values()), header.separator)) is not None:
            yield numbers, {column: frame[i].to_numpy() for column, i in found.items()}
            number += len(block)
            continue
        # As many rows as the block has lines, so reading on past it if a cell spans lines.
        rows = _rows(chain(block, lines), len(block), number, header, len(titles))
        kept = [i for i, row in enumerate(rows) if _mend(row, number + i, titles, last, header)]
        yield numbers[kept], {c: objects([rows[i][at] for i in kept]) for c, at in found.items()}
        number += len(rows)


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


def _regular(
    block: list[str], titles: list[str], wanted: list[int], separator: str
) -> pd.DataFrame | None:
    """The cells as text, through pandas' much faster parser, if no line needs a closer look."""
    text = "".join(block)
    counts = set(map(str.count, block, repeat(separator)))
    odd = separator == " " or any(sign in text for sign in '"\0\ufeff')
    if odd or len(titles) == 1 or counts != {len(titles) - 1}:
        return None
    frame = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator,
        header=None,
        usecols={0, *wanted},
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
    )
    starts = set(map(str.strip, frame[0].unique()))
    return frame if starts.isdisjoint(("", titles[0].strip())) else None


def _rows(
    lines: Iterator[str], count: int, number: int, header: Header, width: int = 0
) -> list[list[str]]:
    """Up to `count` rows, of which the first has this number."""
    # Tab-separated logs are often written without quoting, so a cell may start with a quote.
    strict = header.separator != "\t"
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=strict)
    unclosed = 'a cell opens with " and does not close with it'
    rows: list[list[str]] = []
    try:
        rows.extend(islice(reader, count))
    except csv.Error:
        raise header.error(number + len(rows), unclosed) from None
    if width and not strict and reader.line_num > len(rows):
        whole_row = re.compile(rf"[\r\n][^\t\r\n]+(\t[^\t\r\n]*){{{width - 1}}}")
        for i, row in enumerate(rows):
            if any(map(whole_row.search, row)):
                raise header.error(number + i, unclosed)
    return rows


def _mend(row: list[str], number: int, titles: list[str], last: int, header: Header) -> bool:
    """Pads a short row. False for one without data: empty, a comment, or the header again."""
    width = len(titles)
    if len(row) == width and row[0].lstrip("\ufeff").strip() not in ("", titles[0].strip()):
        return True
    text = "".join(row).strip()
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
