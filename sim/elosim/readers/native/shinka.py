"""ShinkaEvolve's programs.sqlite. One database is one session, since its islands trade programs."""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from elosim.errors import InputError
from elosim.readers.native.session import Session, no_axis

_COSTS = ("api_costs", "embed_cost", "novelty_cost", "meta_cost")
_PROGRAMS = (
    "SELECT id, timestamp, metadata, CASE WHEN correct THEN combined_score END FROM programs"
)
_ATTEMPTS = "SELECT id, created_at, details, NULL FROM attempt_log"
_FIRST = "SELECT code FROM programs ORDER BY generation, timestamp LIMIT 1"


def read(file: Path, axis: str, warnings: list[str]) -> Session:
    # Even read-only, SQLite puts files beside a database with a write-ahead log, unless it is
    # told that nothing can change. That holds only if no such log is there.
    live = Path(f"{file.resolve()}-wal").exists()
    uri = f"{file.resolve().as_uri()}?mode=ro&immutable={int(not live)}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            steps = sorted(_steps(file, database), key=lambda step: step["time"])
            first = database.execute(_FIRST).fetchone()
    except sqlite3.Error as error:
        raise InputError(f"{file}: not a ShinkaEvolve database ({error})") from None
    if not steps:
        raise InputError(f"{file}: the database has no programs")
    rows, spent = [], 0.0
    for step in steps:
        spent = step["time"] - steps[0]["time"] if axis == "time" else spent + step.get(axis, 0)
        rows.append((spent, step["score"]))
    if not spent:
        raise no_axis(file, axis, "time" if axis == "cost" else "cost")
    cost, counted = (sum(step[part] for step in steps) for part in ("cost", "counted"))
    if axis in ("tokens", "output") and counted < 0.9 * cost:
        warnings.append(
            f"{file} keeps only the tokens of each program's last call, which made "
            f"{counted / cost:.0%} of its cost. --axis cost counts the other calls too."
        )
    identity = str(file.resolve())
    return Session(file, "shinka", "task", str(file), rows, spent, identity, setup=repr(first))


def _steps(file: Path, database: sqlite3.Connection) -> Iterator[dict[str, float]]:
    """Each program, and each proposal that failed before it became one."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for query in (_PROGRAMS, _ATTEMPTS) if "attempt_log" in tables else (_PROGRAMS,):
        for name, time, text, score in database.execute(query):
            try:
                notes = json.loads(text or "{}") or {}
                if query == _ATTEMPTS and notes.get("node_kind") != "failed_proposal":
                    continue
                # A copy on another island repeats the costs of its original.
                if not (notes.get("_is_island_copy") or notes.get("_spawned_island")):
                    yield _step(float(time), math.nan if score is None else float(score), notes)
            except (AttributeError, TypeError, ValueError) as error:
                raise InputError(f"{file}, id {name}: cannot be read ({error})") from None


def _step(time: float, score: float, notes: dict[str, Any]) -> dict[str, float]:
    call = notes.get("llm_result") or {}
    output = float(call.get("output_tokens") or 0) + float(call.get("thinking_tokens") or 0)
    return {
        "time": time,
        "score": score,
        "rows": 1,
        "tokens": float(call.get("input_tokens") or 0) + output,
        "output": output,
        "cost": sum(float(notes.get(part) or 0) for part in _COSTS),
        "counted": float(call.get("cost", notes.get("api_costs")) or 0) if call else 0,
    }
