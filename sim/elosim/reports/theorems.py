"""The report of `check`."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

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
    with_error,
)
from elosim.theorems.experiments import Theorem
from elosim.theorems.suite import Findings
from elosim.theorems.verdicts import BATCHES, CONFIDENCE, PROBABILITY_MARGIN, RELATIVE_MARGIN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIGITS = {"probability": 4, "slope": 1, "excess": 5}


def theory_document(findings: Findings) -> Document:
    checks, wrong = findings.checks, findings.wrong
    summary: list[Block] = [
        Paragraph(_overall(checks, wrong)),
        Points([_verdict(theorem, checks, wrong) for theorem in findings.theorems]),
        Points(findings.failures, "warning"),
    ]
    if len(wrong):
        named = wrong.assign(name=wrong["theorem"] + " " + wrong["kind"] + ". " + wrong["name"])
        summary.append(_table(named, "The checks that came out wrong"))
    body: list[Block] = []
    for theorem in findings.theorems:
        body += _section(theorem, findings)
    body += [Heading("How a verdict is reached"), *map(Paragraph, _method(findings))]
    title = "The theorems of Elo-per-token analysis, checked by simulation"
    return Document(title, summary, body, {"checks": checks, "points": findings.points})


def _overall(checks: pd.DataFrame, wrong: pd.DataFrame) -> str:
    explained = "A control breaks an assumption on purpose, so the same check must fail there."
    if wrong.empty:
        return f"Simulation agrees with theory: {_tally(checks, wrong)}. {explained}"
    unsure = (wrong["verdict"] == "inconclusive").all() and wrong["measured"].notna().all()
    cause = (
        "All of those are inconclusive, which chance alone can cause, though rarely: try another "
        "seed."
        if unsure
        else "Do not trust ratings from this installation until the cause is found."
    )
    return f"{counted(len(wrong), 'check')} of {len(checks)} came out wrong. {cause} {explained}"


def _tally(checks: pd.DataFrame, wrong: pd.DataFrame) -> str:
    parts = []
    for kind, verb in (("claim", "hold"), ("control", "fail")):
        total, missed = (int((frame["kind"] == kind).sum()) for frame in (checks, wrong))
        parts.append(f"{total - missed} of {total} {kind}s {verb}")
    return " and ".join(parts)


def _verdict(theorem: Theorem, checks: pd.DataFrame, wrong: pd.DataFrame) -> str:
    checks, wrong = (frame[frame["theorem"] == theorem.number] for frame in (checks, wrong))
    outcome = "is confirmed" if wrong.empty else "is NOT confirmed"
    gist = f" {theorem.gist}" if wrong.empty else ""
    return f"Theorem {theorem.number} {outcome} ({_tally(checks, wrong)}).{gist}"


def _section(theorem: Theorem, findings: Findings) -> list[Block]:
    own = findings.checks[findings.checks["theorem"] == theorem.number]
    claims, controls = (own[own["kind"] == kind] for kind in ("claim", "control"))
    return [
        Heading(f"Theorem {theorem.number}: {theorem.title}"),
        Paragraph(theorem.statement),
        Paragraph(theorem.method),
        Picture(
            f"theorem-{theorem.number}",
            partial(_figure, theorem, findings),
            "Above: simulation (markers) over exact theory (lines). Below: their difference, with "
            "the intervals that the verdicts use. A grey band is the margin of a probability.",
        ),
        _table(claims, f"The {counted(len(claims), 'claim')}", folded=True),
        Heading("When an assumption breaks", 3),
        Points(theorem.breaks),
        _table(
            controls,
            "Controls, against the value that the theorem would give. Each is also a claim, "
            "against its own exact law.",
        ),
    ]


def _figure(theorem: Theorem, findings: Findings) -> "Figure":
    from elosim.reports.theorem_figures import theorem_figure  # the terminal needs no matplotlib

    return theorem_figure(theorem, findings)


def _table(checks: pd.DataFrame, caption: str, *, folded: bool = False) -> Table:
    rows = []
    for check in checks.itertuples():
        digits = _DIGITS[check.unit]
        rows.append(
            [
                check.name,
                number(check.expected, digits),
                with_error(check.measured, check.mcse, digits),
                interval(check.low, check.high, digits),
                f"{check.margin:.2g}",
                check.verdict,
            ]
        )
    header = ["Check", "Expected", "Measured", "Interval", "Margin", "Verdict"]
    return Table(header, rows, caption, folded)


def _method(findings: Findings) -> list[str]:
    return [
        "Simulated sessions are written as a trajectory table and rated by the code that rates "
        "real logs, with the paper's games and pseudo-games. A measured probability is read from "
        "the fitted Elo gap of two players. Expected values come from closed forms and quadrature, "
        "which share no code with the agents or the ratings.",
        f"A measured value is the mean of {BATCHES} independent batches, ± its Monte Carlo "
        f"standard error. Its interval reaches {findings.reach:.2f} standard errors either way, so "
        f"that all {len(findings.checks)} intervals together have {CONFIDENCE:.0%} confidence "
        "(Student's t, with Bonferroni's allowance).",
        "A check holds if its whole interval is within the margin of "
        "the expected value, fails if the whole interval is beyond it, and is otherwise "
        f"inconclusive. The margin is {PROBABILITY_MARGIN} for a probability, and "
        f"{RELATIVE_MARGIN:.0%} of a slope or a rate. A check of an exact law draws nothing, so "
        "its error is 0.",
        'The theorems are from Liu, Mang et al., "When Agents Slow Down" (arXiv 2609.15309).',
    ]
