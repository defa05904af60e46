"""Games from a table with the columns left, right and winner."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from elosim.arrays import Floats, Ints
from elosim.errors import InputError, listed
from elosim.leaderboards.games import Games
from elosim.readers.header import key
from elosim.readers.tables import Names, Table, TableSource, read_table, renamed

COLUMNS = ("left", "right", "winner")
POINTS = {"left": 1.0, "right": 0.0, "tie": 0.5, "draw": 0.5}


@dataclass(frozen=True)
class GameLog:
    games: Games
    arenas: tuple[str, ...]  # empty where the table names none
    warnings: list[str]


def read_games(
    source: TableSource, arena: str | None, cluster: str | None, encoding: str | None
) -> GameLog:
    """A column called `arena` is used without being asked for."""
    named = {key(column): column for column in (arena, cluster) if column is not None}
    if taken := sorted(named.keys() & COLUMNS):
        raise InputError(f"arenas and clusters need a column of their own, not {taken[0]!r}")
    optional = [] if arena is not None or "arena" in named else ["arena"]
    table = read_table(source, [*COLUMNS, *named.values()], optional, encoding=encoding)
    warnings = list(table.warnings)
    sides = [table.filled("left"), table.filled("right")]
    players, (left, right) = _sorted(_one_spelling(sides, warnings))
    points = _points(table, players, left, right)
    arenas, arena_codes = _sorted(_one_spelling(_column(table, arena or "arena"), warnings))
    _, cluster_codes = _sorted(_column(table, cluster))

    real = left != right
    if not real.any():
        raise InputError(
            f"{table.source}: a rating needs at least two players that have played each other, "
            f"and every game is of a player against itself ({listed(players)})"
        )
    if not real.all():
        warnings.append(
            f"Games of a player against itself say nothing of its rating, and were left out: "
            f"{(~real).sum():,}, the first in row {table.rows[real.argmin()]}."
        )
    games = Games.of(
        players,
        left[real],
        right[real],
        points[real],
        arena_codes[0][real] if arena_codes else None,
        cluster_codes[0][real] if cluster_codes else None,
    )
    return GameLog(games, arenas, warnings)


def _column(table: Table, column: str | None) -> list[Names]:
    """The column of this name, if there is one."""
    return [table.filled(c) for c in table.names if column is not None and key(c) == key(column)]


def _one_spelling(columns: list[Names], warnings: list[str]) -> list[Names]:
    """Names that differ only in letter case, all in their commonest spelling."""
    uses: Counter[str] = Counter()
    for column in columns:
        uses.update(dict(zip(column.labels, np.bincount(column.codes), strict=False)))
    usual = {name.casefold(): name for name in sorted(uses, key=lambda name: (uses[name], name))}
    if merged := [
        f"{x} as {usual[x.casefold()]}" for x in sorted(uses) if x != usual[x.casefold()]
    ]:
        warnings.append(f"Names that differ only in case were read as one: {listed(merged)}.")
    return [renamed(column, lambda name: usual.get(name.casefold(), name)) for column in columns]


def _sorted(columns: list[Names]) -> tuple[tuple[str, ...], list[Ints]]:
    """The names in all of the columns, sorted, and each column as indices into them."""
    names = sorted({label for column in columns for label in column.labels})
    index = {name: i for i, name in enumerate(names)}
    return tuple(names), [np.array([index[x] for x in c.labels])[c.codes] for c in columns]


def _points(table: Table, players: tuple[str, ...], left: Ints, right: Ints) -> Floats:
    """[game] The left player's. The winner is a side, a tie, or one of the two players' names."""
    winner = table.filled("winner")
    index = {name.casefold(): i for i, name in enumerate(players)}
    words = [word.casefold() for word in winner.labels]
    by_word = np.array([POINTS.get(word, np.nan) for word in words])[winner.codes]
    named = np.array([index.get(word, -1) for word in words])[winner.codes]
    by_name = np.select([named == left, named == right], [1.0, 0.0], np.nan)
    table.refuse(
        np.isnan(by_word) & np.isnan(by_name),
        lambda row: f"winner is {winner[row][:60]!r}, not left, right, tie or one of its players",
    )
    # A player may be called "left" or "Draw". If other rows name winners, this one may too.
    if np.isnan(by_word).any():
        table.refuse(
            np.abs(by_word - by_name) > 0,
            lambda row: f"winner {winner[row]!r} could be a result or the player of that name",
        )
    return np.where(np.isnan(by_word), by_name, by_word)
