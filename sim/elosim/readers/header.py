"""Finding the wanted columns among those of a file."""

from collections.abc import Iterable
from typing import Any

from elosim.errors import InputError
from elosim.readers.cells import Cells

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
        self.keyed = False  # whether each row names its own columns, as JSON records do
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
