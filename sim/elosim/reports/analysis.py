"""The report of an analysis: the decision first, then the curves behind it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from elosim.analysis.systems import SystemAnalysis, readable
from elosim.budgets import format_budget
from elosim.decisions.advice import Advice
from elosim.decisions.inflection import Inflection
from elosim.rating.options import Pipeline
from elosim.reports.document import (
    Block,
    Document,
    Heading,
    Paragraph,
    Picture,
    Points,
    Table,
    counted,
    interval,
    number,
)

MOST_SENTENCES = 6
METHODS = {
    "calibrated": "Ratings are bias-corrected and bands come from a jackknife over sessions. The "
    "advised split has the least expected regret, and a split is plausible unless another is "
    "better with 95% certainty. Tasks are taken as fixed.",
    "paper": "This is the method of Liu, Mang et al. (arXiv 2609.15309). With few sessions its "
    "bands hold the truth much less than 95% of the time, and its inflection point has no "
    "interval. The default method, calibrated, mends both.",
}


def analysis_document(
    systems: Sequence[SystemAnalysis],
    pipeline: Pipeline,
    unit: str,
    warnings: Sequence[str],
    tables: Mapping[str, pd.DataFrame],
) -> Document:
    joint = pipeline.mode == "joint"
    few = len(systems) <= MOST_SENTENCES
    findings = [f"{s.curve.name}: {decision(s)} {slowing(s)}" for s in systems]
    overview = _overview(systems, joint)
    summary: list[Block] = [
        Points(findings if few else [_tally(systems)]),
        overview,
        Points(warnings, "warning"),
    ]

    scale = (
        "One tournament rates all systems."
        if joint
        else "Levels cannot be compared between systems."
    )
    body: list[Block] = [Heading("Curves")]
    if joint and len(systems) > 1:
        caption = "All systems on one scale. Intervals are for the gap to the player at 1000."
        body.append(Picture("systems", partial(_plot, "together", systems, unit), caption))
    body += [
        Picture(
            "curves",
            partial(_plot, "curves", systems, unit, joint),
            "Elo at each checkpoint, with its 95% band. The dashed line is independent sampling, "
            "400 Elo per decade. Orange marks the inflection point and, where there is one, its "
            f"95% confidence set. {scale if len(systems) > 1 else ''}",
        ),
        Picture(
            "slopes",
            partial(_plot, "slopes", systems, unit),
            "Local slopes with their 95% bands. Below the dashed line, sampling gains more.",
        ),
    ]
    if valued := [s for s in systems if s.advice and s.advice.worth]:
        caption = (
            "Each split's gain over one session, with its 95% interval. Filled points are "
            "plausible, and orange is the advice."
        )
        body += [Heading("Splits"), Picture("worth", partial(_plot, "worth", valued), caption)]
    if len(scores := tables["best-scores"]):
        body += [Heading("Scores to expect"), _scores(scores)]
    body += [Heading("Method"), Paragraph(METHODS[pipeline.method]), Heading("Details")]
    body += [] if few else [Table(["Advice"], [[f] for f in findings], "In words", folded=True)]
    body += map(_checkpoints, systems)
    return Document("Elo-per-token analysis", summary, body, tables)


def decision(system: SystemAnalysis) -> str:
    advice, budgets = system.advice, system.curve.budgets
    if advice is None:
        if readable(system.curve) and system.spending.each(1) < budgets[0]:
            less = ", less the start-up cost," if system.spending.startup_cost else ""
            first = format_budget(budgets[0])
            return f"No advice: the budget{less} is below the first checkpoint, {first}."
        return "No advice: these data can't tell how to split the budget."
    split = f"{counted(advice.sessions, 'session')} of {format_budget(advice.session_budget)}"
    if advice.unclear:
        parts = [
            f"These data can't tell whether to split: {_plausible(advice)} sessions are plausible.",
            f"The best guess is {split}.",
        ]
    elif len(advice.plausible) > 1 or advice.may_be_more:
        parts = [f"Run {split}.", f"{_plausible(advice)} are plausible."]
    else:
        parts = [f"Run {split}."]
    if gain := _gain(advice):
        parts.append(f"Expected gain over one session: {gain[0]} Elo ({gain[1]}).")
    if advice.extrapolated:
        parts.append(f"Past {format_budget(budgets[-1])}, the last checkpoint, this extrapolates.")
    return " ".join(parts)


def slowing(system: SystemAnalysis) -> str:
    found = system.inflection
    first, last = map(format_budget, system.curve.budgets[[0, -1]])
    if system.by_rule:
        rules = (f"{_point(f, first, last)} by {n}" for n, f in system.by_rule.items())
        return f"The inflection point is {' and '.join(rules)}."
    if found.status == "inside":
        return f"It slows below sampling near {_point(found, first, last)} ({_limits(found)})."
    if found.status == "below_range":
        return f"It is slower than sampling, probably from before {first} ({_limits(found)})."
    if found.status == "above_range":
        return f"It is still ahead of sampling near the end of the data ({_limits(found)})."
    if not readable(system.curve):
        return ""
    after = f"; if it has, that was after {format_budget(found.low)}" if found.low else ""
    return f"It is not shown to have slowed below sampling{after}."


def _point(found: Inflection, first: str, last: str) -> str:
    edges = {"below_range": f"below {first}", "above_range": f"above {last}"}
    return format_budget(found.budget) if found.budget else edges.get(found.status, "undetermined")


def _limits(found: Inflection, prefix: str = "95% set for the inflection point: ") -> str:
    low, high = (format_budget(limit) if limit else None for limit in (found.low, found.high))
    if low and high:
        return f"{prefix}{low} to {high}"
    return prefix + (f"{low} or more" if low else f"{high} or less" if high else "any")


def _plausible(advice: Advice) -> str:
    fewest, most = advice.plausible[0], advice.plausible[-1]
    return f"{fewest}{f' to {most}' * (most > fewest)}{' or more' * advice.may_be_more}"


def _gain(advice: Advice) -> tuple[str, str] | None:
    if advice.worth is None or advice.sessions == 1:
        return None
    at = np.searchsorted(advice.worth.sessions, advice.sessions)
    return number(advice.worth.gain[at]), interval(advice.worth.low[at], advice.worth.high[at])


def _tally(systems: Sequence[SystemAnalysis]) -> str:
    clear = [s.advice.sessions for s in systems if s.advice and not s.advice.unclear]
    unclear, single = sum(bool(s.advice and s.advice.unclear) for s in systems), clear.count(1)
    return (
        f"Of {len(systems)} systems, a split is advised for {len(clear) - single} and one session "
        f"for {single}. For {unclear} these data can't tell whether to split, and "
        f"{len(systems) - len(clear) - unclear} give no ground for advice."
    )


def _overview(systems: Sequence[SystemAnalysis], joint: bool) -> Table:
    calibrated = any(s.curve.noise for s in systems)
    rows = []
    for system in sorted(systems, key=lambda s: -s.curve.elo[-1] * joint):
        curve, advice = system.curve, system.advice
        first, last = map(format_budget, curve.budgets[[0, -1]])
        row = [
            curve.name,
            f"{number(curve.elo[-1])} at {last}",
            interval(curve.low[-1], curve.high[-1]),
        ]
        row += [
            _point(system.inflection, first, last),
            *[_limits(system.inflection, "")] * calibrated,
        ]
        if advice is None:
            row += ["none", ""]
        else:
            split = f"{advice.sessions} x {format_budget(advice.session_budget)}"
            row += [split + " (a guess)" * advice.unclear, _plausible(advice)]
        rows.append(row)
    header = ["System", "Last Elo", "95% band", "Inflection", *["95% set"] * calibrated]
    return Table([*header, "Advice", "Plausible"], rows)


def _scores(scores: pd.DataFrame) -> Table:
    def expected(row: Any) -> str:
        if np.isnan(row.expected):
            return "no score" if row.logged >= row.sessions else "too few sessions go that far"
        return f"{row.expected:.5g}" + (f" ± {row.se:.2g}" if np.isfinite(row.se) else "")

    rows = [
        [
            r.system,
            r.task,
            str(r.sessions),
            expected(r),
            number(100 * r.chance_unscored),
            str(r.logged),
        ]
        for r in scores.sort_values(["system", "task", "sessions"]).itertuples()
    ]
    header = ["System", "Task", "Sessions", "Best score", "% with no score", "Sessions logged"]
    caption = (
        "The best raw score, with its standard error, from one session and from the advised split: "
        "the mean over every choice of that many logged sessions."
    )
    return Table(header, rows, caption, folded=len(rows) > 16)


def _checkpoints(system: SystemAnalysis) -> Table:
    c = system.curve
    rows = [
        [
            *(format_budget(c.budgets[i]), number(c.elo[i]), interval(c.low[i], c.high[i])),
            *(number(c.slope[i]), interval(c.slope_low[i], c.slope_high[i]), str(sessions)),
        ]
        for i, sessions in enumerate(c.sessions)
    ]
    header = ["Budget", "Elo", "95% band", "Slope", "95% band", "Sessions"]
    return Table(header, rows, f"{c.name}, by checkpoint", folded=True)


def _plot(name: str, *arguments: Any) -> Any:
    """Printing a result should not wait for matplotlib."""
    from elosim.reports import analysis_plots

    return getattr(analysis_plots, name)(*arguments)
