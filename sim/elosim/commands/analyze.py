"""`elosim analyze`: curves, inflection points and advice from logs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from elosim import limits
from elosim.analysis.systems import RULES, Rule, SystemAnalysis, conclude
from elosim.analysis.warnings import warnings_of
from elosim.arrays import Seed, generator
from elosim.budgets import Budget, parse_budget, parse_budgets
from elosim.commands.result import Origin, Result
from elosim.comparison.footing import thinned
from elosim.comparison.sensitivity import of_advice
from elosim.decisions.advice import Advice, Spending
from elosim.decisions.scores import best_scores
from elosim.errors import InputError, unknown
from elosim.keywords import suggests_keywords
from elosim.rating.curve import Curve
from elosim.rating.options import Method, Mode, Pipeline
from elosim.rating.pipeline import rate_curves
from elosim.readers.logs import Logs, ReadOptions, Source, read_logs
from elosim.reports.document import Document
from elosim.trajectories.grid import default_grid
from elosim.trajectories.panel import best_so_far


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Analysis(Result):
    sensitivity: pd.DataFrame | None = None  # a row for each system and variant, if asked for
    _systems: list[SystemAnalysis]
    _pipeline: Pipeline
    _logs: Logs

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each system and checkpoint."""
        names = [s.curve.name for s in self._systems for _ in s.curve.budgets]
        parts = [_curve(s.curve) for s in self._systems]
        columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        return pd.DataFrame({"system": names, **columns})

    @cached_property
    def advice(self) -> pd.DataFrame:
        """A row for each system: its inflection point, and the sessions to run."""
        rows = []
        for system in self._systems:
            found, advised = system.inflection, _allocation(system)
            plausible = advised["plausible"] or [None]
            rows.append(
                {"system": system.curve.name, "status": found.status, "inflection": found.budget}
                | {"inflection_low": found.low, "inflection_high": found.high}
                | {key: value for key, value in advised.items() if not isinstance(value, list)}
                | {"fewest_plausible": plausible[0], "most_plausible": plausible[-1]}
            )
        return pd.DataFrame(rows)

    @cached_property
    def best_scores(self) -> pd.DataFrame:
        """The best raw score to expect on each task, from the advice and from one session."""
        columns = ["system", "task", "sessions", "expected", "se", "chance_unscored", "logged"]
        rows = [{"system": name} | row for name, own in self._scores.items() for row in own]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def _scores(self) -> dict[str, list[dict[str, Any]]]:
        table = self._logs.table
        splits = {
            (s.curve.name, count): float(s.spending.each(count))
            for s in self._systems
            if s.advice is not None
            for count in (s.advice.sessions, 1)
        }
        cuts = sorted(set(splits.values()))
        panel = best_so_far(table, cuts)
        scores: dict[str, list[dict[str, Any]]] = {s.curve.name: [] for s in self._systems}
        for (name, count), cut in splits.items():
            own = panel.only(table.systems.index(name))
            best = best_scores(own, cuts.index(cut), count)
            columns = (best.expected * table.signs, best.error, best.unscored, best.logged)
            rows = list(zip(table.tasks, *(c.tolist() for c in columns), strict=True))
            keys = ("task", "expected", "se", "chance_unscored", "logged")
            scores[name] += [
                {"sessions": count, **dict(zip(keys, rows[task], strict=True))}
                for task in np.unique(own.task)
            ]
        return scores

    def _fields(self) -> dict[str, Any]:
        systems = []
        for system in self._systems:
            curve = system.curve
            columns = {key: values.tolist() for key, values in _curve(curve).items()}
            points = zip(*columns.values(), strict=True)
            fields = {
                "name": curve.name,
                "curve": [dict(zip(columns, point, strict=True)) for point in points],
                "inflection": asdict(system.inflection),
                "allocation": _allocation(system) | {"best_scores": self._scores[curve.name]},
            }
            if system.by_rule:
                fields["rules"] = {name: asdict(found) for name, found in system.by_rule.items()}
            systems.append(fields)
        fields = {"method": self._pipeline.method, "mode": self._pipeline.mode, "systems": systems}
        return fields | ({} if self.sensitivity is None else {"sensitivity": self.sensitivity})

    def _document(self) -> Document:
        from elosim.reports.analysis import analysis_document
        from elosim.reports.sensitivity import with_advice

        tables = {"curves": self.curves, "advice": self.advice, "best-scores": self.best_scores}
        unit = self._logs.unit
        document = analysis_document(self._systems, self._pipeline, unit, self.warnings, tables)
        return with_advice(document, self.sensitivity)


@suggests_keywords
def analyze(
    source: Source,
    *,
    method: Method = "calibrated",
    mode: Mode = "self",
    checkpoints: str | Iterable[Budget] | None = None,
    budget: Budget | None = None,
    max_sessions: int | None = None,
    startup_cost: Budget = 0,
    resamples: int = 500,
    rule: Rule | None = None,
    pseudo_games: float | None = None,
    copies_play: bool = True,
    anchor: str | None = None,
    sensitivity: bool = False,
    seed: Seed = 0,
    out: str | Path | None = None,
    **reading: Unpack[ReadOptions],
) -> Analysis:
    """Rate each system at each checkpoint, and advise how many sessions should share `budget`.

    `source` is a file, a DataFrame or a list of those. `budget` defaults to each system's last
    checkpoint, and `startup_cost` is taken from each session's share. `rule` and `copies_play`
    choose between readings of the paper's method. `anchor` is the system at 1000 in joint mode.
    `sensitivity` repeats the analysis on other grids and rules, and without each task and session.
    """
    origin = Origin.of("analyze", locals())
    pipeline = Pipeline(
        method, mode, resamples, pseudo_games, copies_play=copies_play, anchor=anchor
    )
    if method != "paper" and (rule is not None or not copies_play):
        raise InputError("the rule and whether copies play are options of --method paper")
    if rule is not None and rule not in RULES:
        raise unknown("rule", rule, RULES)
    total = None if budget is None else parse_budget(budget)
    startup = parse_budget(startup_cost, "the start-up cost", allow_zero=True)
    grid = None if checkpoints is None else parse_budgets(checkpoints, "checkpoint")
    limits.whole_number(len(grid or ()), "the number of checkpoints", 0, limits.CHECKPOINTS)
    rng = generator(seed)

    logs = read_logs(source, **reading)
    table = logs.table
    if anchor is not None and anchor not in table.systems:
        raise unknown("anchor system", anchor, table.systems)
    panel = thinned(table, default_grid(table, total)) if grid is None else best_so_far(table, grid)
    systems = [
        conclude(curve, pipeline, Spending(total or curve.budgets[-1], max_sessions, startup), rule)
        for curve in rate_curves(panel, pipeline, rng)
    ]
    warnings = logs.warnings + warnings_of(systems, panel, resamples)
    result = Analysis(
        _origin=origin,
        warnings=warnings,
        sensitivity=of_advice(table, panel, systems, pipeline, rule, rng) if sensitivity else None,
        _systems=systems,
        _pipeline=pipeline,
        _logs=logs,
    )
    if out is not None:
        result.save(out)
    return result


def _curve(curve: Curve) -> dict[str, Any]:
    names = ("elo", "low", "high", "slope", "slope_low", "slope_high", "sessions")
    return {"budget": curve.budgets} | {name: getattr(curve, name) for name in names}


def _allocation(system: SystemAnalysis) -> dict[str, Any]:
    advice: Advice | None = system.advice
    flags = ("sessions", "session_budget", "unclear", "extrapolated", "may_be_more")
    gains = ("gain", "gain_low", "gain_high")
    worth = []
    if advice is not None and advice.worth is not None:
        columns = (advice.worth.sessions, advice.worth.gain, advice.worth.low, advice.worth.high)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        worth = [dict(zip(("sessions", *gains), row, strict=True)) for row in rows]
    chosen = next((row for row in worth if advice and row["sessions"] == advice.sessions), {})
    return {
        "budget": system.spending.budget,
        **{name: getattr(advice, name, None) for name in flags},
        **{name: chosen.get(name) for name in gains},
        "plausible": list(advice.plausible) if advice else [],
        "worth": worth,
    }
