"""Files and DataFrames of logs, read into one trajectory table."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from elosim.arrays import Bools, Floats, Ints
from elosim.budgets import format_budget, parse_budget
from elosim.errors import InputError, unknown
from elosim.readers import options, sources, symptoms
from elosim.readers.cells import name
from elosim.readers.native.gather import read_native, tool_of
from elosim.readers.options import NAMED, UNITS, PilotOptions, ReadOptions, check_keywords
from elosim.readers.roles import read_roles
from elosim.readers.sources import Source
from elosim.readers.tables import Names, Table, TableSource, joined
from elosim.trajectories.table import Trajectories, from_codes, no_sessions

__all__ = ["Logs", "PilotOptions", "ReadOptions", "Source", "check_keywords", "read_logs"]

MOST_NOTES = 8
_UNNAMED = {"system": "agent", "task": "task"}


@dataclass(frozen=True)
class Logs:
    table: Trajectories
    warnings: list[str]
    unit: str  # what the budgets count, or "budget" if that is not known
    groups: tuple[str, ...] | None  # [session] its label in the column that was asked for


def read_logs(
    source: Source,
    *,
    groups: str | None = None,
    cost: str | None = None,
    empty: bool = False,
    **reading: Unpack[ReadOptions],
) -> Logs:
    """Everything in `source`, as one table. docs/input.md describes the formats and options.

    `groups` names a column that labels sessions. `cost` makes dollars the budget: a table's
    column of that name, or what an agent's own log records. `empty` allows a log that has only
    begun, with no row or no score yet.
    """
    options.check(reading)
    given = sources.each(source)
    paths = sources.paths(given)
    notes: list[str] = []
    files = [p for p, one in zip(paths, given, strict=True) if not isinstance(one, pd.DataFrame)]
    native = any(os.path.isdir(file) or tool_of(file, reading) for file in files)  # noqa: PTH112
    if cost is not None:
        reading["axis"] = "cost"
        if not native:
            reading["columns"] = {**(reading.get("columns") or {}), "budget": cost}
    axis = reading.get("axis")
    if native:
        if groups:
            raise InputError("--groups names a column, so it needs logs that are tables")
        axis = axis or "tokens"
        parts = _Parts(read_native(paths, axis, reading, notes))
        if not empty and notes and "Add --submissions" in notes[0]:
            raise InputError(notes[0])
    else:
        parts = _Parts(_tables(given, paths, groups, reading, empty))
        notes += [warning for part in parts.tables for warning in part.warnings]
    notes = list(dict.fromkeys(notes))
    warnings = notes[:MOST_NOTES]
    if len(notes) > MOST_NOTES:
        warnings.append(f"{len(notes) - MOST_NOTES:,} more warnings about files are not shown.")

    unit = UNITS[axis] if axis else (reading.get("columns") or {}).get("budget", "budget")
    if not any(parts.lengths):
        return Logs(no_sessions(), warnings, unit, () if groups else None)
    parts, lower = _chosen(_Parts([part for part in parts.tables if len(part)]), reading)
    scores = parts.numbers("score")
    table = from_codes(
        [parts.names(role).sorted() for role in NAMED],
        parts.numbers("budget") if parts.has("budget") else np.zeros(len(scores)),
        scores,
        lower_is_better=lower,
    )
    parts.refuse(
        table.scores == np.inf,
        "the score is infinite, and would beat every other. For a failure, leave it blank",
    )
    origin = np.zeros(len(table.ends))
    if not native:
        warnings += symptoms.of_files(table, parts.lengths, [part.source for part in parts.tables])
        table, origin = _cumulative(table, parts, reading, warnings)

    if (end := reading.get("end")) is not None:
        table = _ended(table, np.full(len(origin), parse_budget(end, "end")), warnings)
    elif parts.has("end"):
        table = _ended(table, _per_session(np.fmax, table, parts.numbers("end")) - origin, warnings)
    elif not native:
        warnings += symptoms.of_ends(table)
    warnings += symptoms.of_direction(table) + symptoms.of_zeros(table) + symptoms.of_names(table)
    return Logs(table, warnings, unit, _groups(table, parts, groups) if groups else None)


def _tables(
    given: list[TableSource],
    paths: list[Path],
    groups: str | None,
    reading: ReadOptions,
    empty: bool,
) -> list[Table]:
    if reading.get("submissions"):
        raise InputError("--submissions is for agents' own logs, and these logs are tables")
    from_name = reading.get("from_name")
    short_names = sources.short_names(paths) if from_name else [""] * len(paths)
    return [
        read_roles(
            one,
            f"DataFrame {i + 1}" if len(given) > 1 else "the DataFrame",
            sources.named(from_name, paths[i], short_names[i]),
            groups,
            reading,
            empty=empty,
        )
        for i, one in enumerate(given)
    ]


class _Parts:
    """The tables of several files, seen as one."""

    def __init__(self, tables: list[Table]) -> None:
        self.tables = tables
        self.lengths = [len(table) for table in tables]

    def has(self, role: str) -> bool:
        return role in self.tables[0].numbers

    def numbers(self, role: str) -> Floats:
        return np.asarray(joined([table.numbers[role] for table in self.tables]))

    def names(self, role: str) -> Names:
        lacking = [table.source for table in self.tables if role not in table.names]
        if len(lacking) == len(self.tables):
            return Names(np.zeros(sum(self.lengths), dtype=np.int32), (_UNNAMED[role],))
        if lacking:
            raise InputError(f"{lacking[0]}: no column {role!r}, though other files have one")
        if len(self.tables) == 1:
            return self.tables[0].names[role]
        index: dict[str, int] = {}
        codes = []
        for own in (table.names[role] for table in self.tables):
            shared = [index.setdefault(label, len(index)) for label in own.labels]
            codes.append(np.array(shared, dtype=np.int32)[own.codes])
        return Names(np.concatenate(codes), tuple(index))

    def refuse(self, bad: Bools, cause: str) -> None:
        if bad.any():
            for table, own in zip(
                self.tables, np.split(bad, np.cumsum(self.lengths)), strict=False
            ):
                table.refuse(own, lambda _: cause)


def _chosen(parts: _Parts, reading: ReadOptions) -> tuple[_Parts, bool | list[str]]:
    """Only the systems and tasks that were asked for, and where among them lower is better."""

    def among(role: str, asked: object) -> list[str]:
        wanted, there = [name(one) for one in options.each(asked)], parts.names(role).labels
        if strangers := [one for one in wanted if one not in there]:
            raise unknown(role, strangers[0], there)
        return wanted

    lower = reading.get("lower_is_better")
    tasks = among("task", lower) if isinstance(lower, Collection) else None
    kept = np.ones(sum(parts.lengths), dtype=bool)
    for role in ("system", "task"):
        if wanted := among(role, reading.get(role)):
            kept &= parts.names(role).among(wanted.__contains__)
    if not kept.any():
        raise InputError("none of the chosen systems has a session on the chosen tasks")
    if not kept.all():
        pieces = zip(parts.tables, np.split(kept, np.cumsum(parts.lengths)), strict=False)
        parts = _Parts([table.take(own) for table, own in pieces if own.any()])
    if tasks is None:
        return parts, bool(lower)
    return parts, [task for task in parts.names("task").sorted()[1] if task in tasks]


def _cumulative(
    table: Trajectories, parts: _Parts, reading: ReadOptions, warnings: list[str]
) -> tuple[Trajectories, Floats]:
    """With budgets counted from each session's start, and [session] where that start lies."""
    axis, origin = reading.get("axis"), np.zeros(len(table.ends))
    if axis == "time":
        origin = _per_session(np.fmin, table, table.budgets)
        if parts.has("start"):
            origin = np.fmin(origin, _per_session(np.fmin, table, parts.numbers("start")))
        # Rounded, since seconds from 1970 carry noise below a microsecond.
        budgets = (table.budgets - origin[table.session]).round(6)
    elif axis == "rows" or reading.get("per_call"):
        costs = pd.Series(np.ones(len(table.budgets)) if axis == "rows" else table.budgets)
        budgets = costs.groupby(table.session).cumsum().to_numpy()
    else:
        warnings += symptoms.of_order(table)
        return table, origin
    return replace(table, budgets=budgets, ends=_per_session(np.fmax, table, budgets)), origin


def _per_session(pick: np.ufunc, table: Trajectories, values: Floats) -> Floats:
    picked = np.full(len(table.ends), np.nan)
    pick.at(picked, table.session, values)
    return picked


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
