"""One table of logs, with its columns checked and put under the names of their roles."""

import re
from itertools import chain

import numpy as np

from elosim.arrays import Floats
from elosim.errors import InputError, listed
from elosim.readers import cells
from elosim.readers.header import key
from elosim.readers.options import NAMED, ReadOptions, several
from elosim.readers.tables import Names, Table, TableSource, read_table

# Other names for the columns that may be left out. To ignore one would pool what it tells apart.
_ALIKE = {
    "system": ("systems", "system_name", "system_id", "model", "agent", "algorithm", "method"),
    "task": ("tasks", "task_name", "task_id", "problem", "problem_id", "benchmark", "dataset"),
}
_FAILURE = re.compile(r"crash|fail|error|time.?out|timed.?out|invalid|pruned|killed|^oom$", re.I)


def read_roles(
    source: TableSource,
    label: str,
    fixed: dict[str, str],
    groups: str | None,
    reading: ReadOptions,
    *,
    empty: bool = False,
) -> Table:
    """Names system, task, session and group; numbers budget, score, start and end; as found.

    `fixed` holds the names, by role, that are the same in every row and come from the path.
    """
    given = dict(reading.get("columns") or {})
    failed = {status.casefold() for status in several(reading.get("failed"))}
    axis = reading.get("axis")
    column = {role: role for role in (*NAMED, "score", "status")} | given
    column |= {"group": groups or ""} | dict.fromkeys(fixed, "")
    column = {role: name for role, name in column.items() if name}
    budget = column.pop("budget", "timestamp" if axis == "time" else "budget")
    spent = [] if axis == "rows" else [part.strip() for part in budget.split("+") if part.strip()]
    loose = {"system", "task", *(() if failed else ("status",))}.difference(given)
    limits = [column[role] for role in ("start", "end") if role in column]
    role_of = dict.fromkeys(spent, "budget") | {name: role for role, name in column.items()}
    if texts := [
        r
        for r in (*NAMED, "status", "group")
        if column.get(r) in (*spent, *limits, column["score"])
    ]:
        raise InputError(f"{column[texts[0]]!r} cannot hold both numbers and the {texts[0]}")

    def blank_failures(chunk: dict[str, cells.Cells]) -> None:
        """Before scores are read, since a failure's score may be a word."""
        if failed and column.get("status") in chunk:
            known: dict[str, int] = {}
            status = Names(cells.names(chunk[column["status"]], known), tuple(known))
            lost = status.among(lambda name: name.casefold() in failed)
            chunk[column["score"]] = np.where(lost, None, chunk[column["score"]])

    used = {key(name) for name in role_of}
    alike = {
        role: [name for name in _ALIKE[role] if key(name) not in used]
        for role in _ALIKE
        if role in loose and role in column
    }
    table = read_table(
        source,
        [*(name for role, name in column.items() if role not in loose), *spent],
        [*(column[role] for role in loose if role in column), *chain(*alike.values())],
        numbers=[column["score"], *(() if axis == "time" else spent + limits)],
        times=spent + limits if axis == "time" else (),
        decimal=reading.get("decimal"),
        time_format=reading.get("time_format"),
        encoding=reading.get("encoding"),
        label=label,
        empty=empty,
        later=[column["score"]],
        hint=lambda name: _hint(role_of[name], given),
        prepare=blank_failures,
    )
    if spent:
        table = _with_budgets(table, spent, column["score"])
    if axis == "time":
        _refuse_day_counts(table, spent[0])
    names = {
        role: table.filled(column[role])
        for role in (*NAMED, "group")
        if column.get(role) in table.names
    }
    for role, name in fixed.items():
        names[role] = Names(np.zeros(len(table), dtype=np.int32), (name,))
    numbers: dict[str, Floats] = {
        r: table.numbers[column[r]] for r in ("score", "start", "end") if r in column
    }
    if spent:
        numbers["budget"] = sum(
            (table.numbers[name] for name in spent[1:]), table.numbers[spent[0]]
        )
    for name in limits:
        _refuse_unspendable(table, name, table.numbers[name])

    for role in sorted(alike.keys() - names.keys()):
        for name in alike[role]:
            if name in table.names and len(table.names[name].labels) > 1:
                table.warnings.append(
                    f"{table.source} has no {role} column, so all its rows count as one {role}. "
                    f"If {name} tells them apart, add --column {role}={name}."
                )
    if status := table.names.get(column.get("status", "")):
        table.warnings.extend(_scored_failures(table, status, numbers["score"]))
    return Table(table.source, table.rows, names, numbers, table.warnings)


def _hint(role: str, given: dict[str, str]) -> str:
    if role == "group":
        return ""
    other = {
        "session": ", or add --from-name session if each file is one session",
        "budget": ", or count rows with --axis rows",
    }
    return f" Name it with --column {role}=NAME{'' if role in given else other.get(role, '')}"


def _with_budgets(table: Table, spent: list[str], score: str) -> Table:
    """Without the rows that have neither a budget nor a score, such as trials still running."""
    idle = np.logical_and.reduce([np.isnan(table.numbers[name]) for name in (*spent, score)])
    if idle.any() and not idle.all():
        table = table.take(~idle)
    for name in spent:
        values = table.numbers[name]
        table.refuse(np.isnan(values), lambda _: f"{name} is blank")  # noqa: B023
        _refuse_unspendable(table, name, values)
    return table


def _refuse_unspendable(table: Table, name: str, values: Floats) -> None:
    table.refuse(values < 0, lambda row: f"{name} {values[row]:.15g} is negative")
    table.refuse(np.isinf(values), lambda _: f"{name} is infinite")


def _refuse_day_counts(table: Table, name: str) -> None:
    """Spreadsheets count days from 1900, and the years 2010 to 2040 lie in this range."""
    times = table.numbers[name]
    if len(times) and times.min() > 40_179 and times.max() < 51_502:
        cause = f"{name} {times[0]:g} looks like a spreadsheet's count of days. Format it as a date"
        raise table.error(0, f"{cause}, or read it as it is with --column budget={name} alone")


def _scored_failures(table: Table, status: Names, scores: Floats) -> list[str]:
    counted = status.among(_FAILURE.search) & np.isfinite(scores)
    if not counted.any():
        return []
    words = [status.labels[code] for code in np.unique(status.codes[counted])]
    return [
        f"{table.source}, row {table.rows[counted.argmax()]}: scores with the status "
        f"{listed(words)} count as results. If they are failures, add --failed {words[0]}."
    ]
