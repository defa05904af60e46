"""Files and DataFrames of logs, read into one trajectory table."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from elosim.arrays import Bools, Floats, Ints
from elosim.budgets import format_budget, parse_budget
from elosim.errors import InputError
from elosim.readers import options, symptoms
from elosim.readers.options import NAMED, UNITS, ReadOptions
from elosim.readers.roles import read_roles
from elosim.readers.tables import Names, Table, TableSource
from elosim.trajectories.table import Trajectories, from_frame

__all__ = ["Logs", "ReadOptions", "Source", "read_logs"]

Source = TableSource | Sequence[TableSource]

_UNNAMED = {"system": "agent", "task": "task"}


@dataclass(frozen=True)
class Logs:
    table: Trajectories
    warnings: list[str]
    unit: str  # what the budgets count, or "budget" if that is not known
    groups: tuple[str, ...] | None  # [session] its label in the column that was asked for


def read_logs(source: Source, *, groups: str | None = None, **reading: Unpack[ReadOptions]) -> Logs:
    """Everything in `source`, as one table. docs/input.md describes the formats and options."""
    options.check(reading)
    sources = _listed(source)
    parts = _Parts(
        [
            read_roles(one, label, name, groups, reading)
            for one, label, name in zip(
                sources, _labels(sources), _file_names(sources), strict=True
            )
        ]
    )
    axis, scores = reading.get("axis"), parts.numbers("score")
    frame = {role: _categorical(parts.names(role)) for role in NAMED}
    frame["budget"] = np.zeros(len(scores)) if axis == "rows" else parts.numbers("budget")
    table = from_frame(
        pd.DataFrame(frame | {"score": scores}, copy=False),
        lower_is_better=reading.get("lower_is_better") or False,
    )
    parts.refuse(
        table.scores == np.inf,
        "the score is infinite, and would beat every other. For a failure, leave it blank",
    )
    warnings = [warning for part in parts.tables for warning in part.warnings][:5]
    warnings += symptoms.of_files(table, parts.lengths, [part.source for part in parts.tables])

    origin = np.zeros(len(table.ends))
    if axis == "time":
        origin = _per_session(np.fmin, table, table.budgets)
        if parts.has("start"):
            origin = np.fmin(origin, _per_session(np.fmin, table, parts.numbers("start")))
        # Rounded, since seconds from 1970 carry noise below a microsecond.
        table = _spending(table, (table.budgets - origin[table.session]).round(6))
    elif axis == "rows" or reading.get("per_call"):
        costs = pd.Series(np.ones(len(scores)) if axis == "rows" else table.budgets)
        table = _spending(table, costs.groupby(table.session).cumsum().to_numpy())
    else:
        warnings += symptoms.of_order(table)

    if (end := reading.get("end")) is not None:
        table = _ended(table, np.full(len(origin), parse_budget(end, "end")), warnings)
    elif parts.has("end"):
        table = _ended(table, _per_session(np.fmax, table, parts.numbers("end")) - origin, warnings)
    elif axis != "rows":
        warnings += symptoms.of_ends(table)
    warnings += symptoms.of_zeros(table) + symptoms.of_names(table)
    unit = UNITS[axis] if axis else (reading.get("columns") or {}).get("budget", "budget")
    return Logs(table, warnings, unit, _groups(table, parts, groups) if groups else None)


class _Parts:
    """The tables of several files, seen as one."""

    def __init__(self, tables: list[Table]) -> None:
        self.tables = tables
        self.lengths = [len(table) for table in tables]

    def has(self, role: str) -> bool:
        return role in self.tables[0].numbers

    def numbers(self, role: str) -> Floats:
        return np.concatenate([table.numbers[role] for table in self.tables])

    def names(self, role: str) -> Names:
        lacking = [table.source for table in self.tables if role not in table.names]
        if len(lacking) == len(self.tables):
            return Names(np.zeros(sum(self.lengths), dtype=np.int32), (_UNNAMED[role],))
        if lacking:
            raise InputError(f"{lacking[0]}: no column {role!r}, though other files have one")
        index: dict[str, int] = {}
        codes = []
        for own in (table.names[role] for table in self.tables):
            shared = [index.setdefault(label, len(index)) for label in own.labels]
            codes.append(np.array(shared, dtype=np.int32)[own.codes])
        return Names(np.concatenate(codes), tuple(index))

    def refuse(self, bad: Bools, cause: str) -> None:
        for table, own in zip(self.tables, np.split(bad, np.cumsum(self.lengths)), strict=False):
            table.refuse(own, lambda _: cause)


def _categorical(names: Names) -> pd.Categorical:
    return pd.Categorical.from_codes(names.codes, pd.Index(names.labels, dtype=object))


def _listed(source: Source) -> list[TableSource]:
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return [source]
    sources = list(source) if isinstance(source, Iterable) and not isinstance(source, dict) else []
    if not sources or not all(isinstance(s, str | os.PathLike | pd.DataFrame) for s in sources):
        raise InputError("give the logs as a path, a DataFrame, or a list of those")
    seen = set()
    for one in sources:
        if not isinstance(one, pd.DataFrame):
            if (real := os.path.realpath(one)) in seen:
                raise InputError(f"{os.fspath(one)}: the file is given twice")
            seen.add(real)
    return sources


def _labels(sources: list[TableSource]) -> list[str]:
    return [
        f"DataFrame {i + 1}" if len(sources) > 1 else "the DataFrame" for i in range(len(sources))
    ]


def _file_names(sources: list[TableSource]) -> list[str]:
    """What tells the files apart: a/run1/log.csv and a/run2/log.csv are run1 and run2."""
    paths = [
        Path(f"table{i + 1}" if isinstance(one, pd.DataFrame) else one).absolute()
        for i, one in enumerate(sources)
    ]
    parts = [(*p.parent.parts, Path(p.name.removesuffix(".gz")).stem) for p in paths]
    if len(set(parts)) < len(parts):
        parts = [path.parts for path in paths]
    for side in (0, -1):
        while min(map(len, parts)) > 1 and len({own[side] for own in parts}) == 1:
            parts = [own[1:] if side == 0 else own[:-1] for own in parts]
    return ["/".join(own) for own in parts]


def _per_session(pick: np.ufunc, table: Trajectories, values: Floats) -> Floats:
    picked = np.full(len(table.ends), np.nan)
    pick.at(picked, table.session, values)
    return picked


def _spending(table: Trajectories, budgets: Floats) -> Trajectories:
    return replace(table, budgets=budgets, ends=_per_session(np.fmax, table, budgets))


def _ended(table: Trajectories, ends: Floats, warnings: list[str]) -> Trajectories:
    """A session that logs past its stated end keeps those rows, as runners overshoot."""
    if (late := 0.9 * table.ends > ends).any():
        warnings.append(
            f"{late.sum():,} of {len(late):,} sessions log well past their stated end, up to "
            f"{format_budget(table.ends[late].max())}. They end at their last row."
        )
    return replace(table, ends=np.fmax(table.ends, ends))


def _groups(table: Trajectories, parts: _Parts, column: str) -> tuple[str, ...]:
    names = parts.names("group")
    first: Ints = np.unique(table.session, return_index=True)[1]
    parts.refuse(
        names.codes != names.codes[first][table.session],
        f"its session has another {column} in an earlier row. Give each session its own name",
    )
    return tuple(names.labels[code] for code in names.codes[first])
