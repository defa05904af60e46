"""Finds the logs of other tools among paths, and turns their sessions into tables."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from elosim.errors import InputError, listed
from elosim.readers import sources
from elosim.readers.native.session import Session
from elosim.readers.options import NAMED, ReadOptions
from elosim.readers.tables import Names, Table

_INSPECT = re.compile(rb'\{\s*"version":\s*\d+,\s*"status":|"eval":\s*\{')
_ATIF = re.compile(rb'"schema_version":\s*"ATIF')
_IN_FOLDERS = (
    "*.eval",
    "*T*_*_*.json",
    "trajectory.json",
    "programs.sqlite",
    "evolution_db.sqlite",
)


def tool_of(path: Path) -> str | None:
    """The tool that wrote this file, or None for a plain table."""
    suffix = path.suffix.lower()
    if suffix not in (".eval", ".json", ".sqlite", ".sqlite3", ".db"):
        return None
    try:
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if suffix != ".json":
        return "Inspect" if suffix == ".eval" else "ShinkaEvolve"
    if _ATIF.search(start) or (path.stem == "trajectory" and not start.startswith(b"[")):
        return "Harbor"
    return "Inspect" if start.startswith(b"{") and _INSPECT.search(start) else None


def read_native(
    paths: list[Path], axis: str, reading: ReadOptions, warnings: list[str]
) -> list[Table]:
    found: dict[str, list[Path]] = defaultdict(list)
    given_as = {}
    for path, short_name in zip(paths, sources.short_names(paths), strict=True):
        for file, tool in _files(path, warnings):
            found[tool].append(file)
            given_as[file] = short_name
    _check(found, reading)

    # Imported here, since a plain table needs none of them.
    from elosim.readers.native import harbor, inspect_logs, shinka

    scorer = (reading.get("columns") or {}).get("score")
    sessions = [s for f in found["Inspect"] for s in inspect_logs.read(f, axis, scorer, warnings)]
    sessions += harbor.read(found["Harbor"], axis, reading, warnings) if found["Harbor"] else []
    databases = found["ShinkaEvolve"]
    for file, name in zip(databases, sources.short_names(databases), strict=True):
        sessions.append(replace(shinka.read(file, axis, warnings), name=name))
    if not sessions:
        raise InputError(f"{paths[0]}: the log holds no sample")

    tables, taken = [], set()
    setups: dict[tuple[str, str], Session] = {}
    for session in {session.identity: session for session in sessions}.values():
        names = {"system": session.system, "task": session.task, "session": session.name}
        names |= sources.named(reading.get("from_name"), session.file, given_as[session.file])
        key = tuple(names[role] for role in NAMED)
        if key in taken:
            raise InputError(
                f"{session.file}: a second session would be named {names['session']!r}"
            )
        taken.add(key)
        other = setups.setdefault((names["system"], names["task"]), session)
        if other.setup != session.setup:
            warnings.append(
                f"{other.file} and {session.file} were set up differently, but count as one "
                "system on one task. Tell them apart with --from-name."
            )
        tables.append(_table(session, names, axis))
    return tables


def _files(path: Path, warnings: list[str]) -> list[tuple[Path, str]]:
    if not path.is_dir():
        if tool := tool_of(path):
            return [(path, tool)]
        raise InputError(f"{path}: tables cannot be read together with other tools' logs")
    inside = sorted(file for file in path.rglob("*") if any(map(file.match, _IN_FOLDERS)))
    if any(file.match("agent/trajectory.json") for file in inside):
        # The other trajectories of a trial are a simulated user's, or copies among its artifacts.
        inside = [f for f in inside if f.stem != "trajectory" or f.parent.name == "agent"]
    files = [(file, tool) for file in inside if (tool := tool_of(file))]
    if not files:
        raise InputError(
            f"{path}: a folder without Inspect, Harbor or ShinkaEvolve logs. For tables, name "
            f"the files, as in {path / '*.csv'}"
        )
    trials = (log.parent for log in sorted(path.rglob("trial.log")))
    if bare := [t.name for t in trials if not (t / "agent" / "trajectory.json").exists()]:
        warnings.append(f"These trials have no trajectory, and were left out: {listed(bare)}.")
    return files


def _check(found: dict[str, list[Path]], reading: ReadOptions) -> None:
    """An option that would do nothing is refused, not passed over."""
    idle = ["per_call"]
    roles = {"score", "session", "budget", "status"}
    if "Harbor" not in found:
        idle += ["failed", "submissions", "decimal", "time_format", "encoding"]
        roles = {"score"} if "Inspect" in found else set()
    flags = [f"--{option.replace('_', '-')}" for option in idle if reading.get(option)]
    flags += [f"--column {role}" for role in reading.get("columns") or () if role not in roles]
    if flags:
        raise InputError(f"{flags[0]} does not apply to {listed(found)} logs")


def _table(session: Session, names: dict[str, str], axis: str) -> Table:
    rows = session.rows
    if axis == "rows":
        rows = [(count, score) for count, (_, score) in enumerate(rows, 1)] or [(0, np.nan)]
    else:
        rows = [*rows, (session.end, np.nan)]
    budgets, scores = np.array(rows, dtype=float).T
    codes = np.zeros(len(rows), dtype=np.int32)
    table = Table(
        str(session.file),
        range(1, len(rows) + 1),
        {role: Names(codes, (name,)) for role, name in names.items()},
        {"budget": budgets, "score": scores},
        [],
    )
    table.refuse(~(budgets >= 0) | np.isinf(budgets), lambda row: f"{axis} is {budgets[row]}")
    return table
