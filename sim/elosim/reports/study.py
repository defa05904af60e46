"""The report of a study."""

from functools import partial

import numpy as np
import pandas as pd

from elosim.reports import study_plots as plots
from elosim.reports.document import (
    Block,
    Code,
    Document,
    Heading,
    Paragraph,
    Picture,
    Points,
    Table,
    counted,
    with_error,
)
from elosim.studies.comparisons import Standing, arm_cells, described, factors, ranking
from elosim.studies.findings import Query, parsed
from elosim.studies.measures import FAILED, SECONDS, Measure
from elosim.studies.study import Study
from elosim.studies.summary import Figure, Summary

MOST_ROWS = 120


def study_document(
    summary: Summary, effects: pd.DataFrame, warnings: list[str], replays: list[str]
) -> Document:
    study = summary.study
    shown = [m for m in study.shown if summary.cells[m.name].used.any()] or [FAILED]
    main = shown[0]
    standings = ranking(summary, main)
    top: list[Block] = [
        Points(findings(summary) or [_leader(summary, standings, main)]),
        Points(warnings, "warning"),
        _ranked(summary, standings, main),
    ]
    if replays:
        top += [Paragraph("To see the first failure of each arm:"), Code("\n".join(replays))]
    body: list[Block] = [Paragraph(" ".join(p.split())) for p in study.header.about.split("\n\n")]
    body += [
        Paragraph(f"{size(study)} Every ± is one Monte Carlo standard error."),
        Heading("All conditions together"),
        Picture(
            "lollipop",
            partial(plots.lollipop, summary, shown),
            "Means over the conditions, with 95% Monte Carlo intervals. Stems start at the ideal.",
        ),
        _means(summary, list(dict.fromkeys([*shown, FAILED, SECONDS]))),
    ]
    if len(study.conditions) > 1:
        body += [
            Heading("Condition by condition"),
            Picture(
                "heat", partial(plots.heat, summary, main), f"{main.title}. Grey has no value."
            ),
            Picture(
                "nested-loop",
                partial(plots.nested_loop, summary, main),
                "The conditions in nested order. The steps below show each factor's level.",
            ),
        ]
    body += _breakdowns(summary, main, folded=False)
    if summary.intervals:
        caption = (
            f"{study.kind.zipped}: 95% intervals, less the truth, with the furthest off at the "
            "top. Honest intervals turn orange at the dashed line."
        )
        body += [Heading("Intervals"), Picture("zip", partial(plots.zipper, summary), caption)]
    if len(effects):
        rows = [[f, level, shown_as(main, Figure(*x))] for f, level, *x in effects.to_numpy()]
        caption = f"{main.title}: each level against its factor's mean, by a main-effects model."
        body += [
            Heading("Effect of each factor"),
            Table(["Factor", "Level", "Effect"], rows, caption),
        ]
    if details := [b for m in shown[1:] for b in _breakdowns(summary, m, folded=True)]:
        body += [Heading("The other measures"), *details]
    tables = {"summary": summary.table(), "timings": summary.table(timings=True)}
    return Document(study.header.title, top, body, tables)


def size(study: Study) -> str:
    return (
        f"{counted(len(study.conditions), 'condition')} x {counted(len(study.arms), 'arm')} x "
        f"{counted(study.header.replicates, 'replicate')}. Arms see the same data."
    )


def findings(summary: Summary) -> list[str]:
    def filled(piece: str | Query) -> str:
        if isinstance(piece, str):
            return piece
        figure = piece.answer(summary)
        return (
            with_error(*figure, 2) if piece.relation == "over" else shown_as(piece.measure, figure)
        )

    return ["".join(map(filled, pieces)) for pieces in parsed(summary.study)]


def shown_as(measure: Measure, figure: Figure) -> str:
    scale = 100 if measure.percent else 1
    text = with_error(scale * figure.value, scale * figure.mcse, measure.digits)
    return f"{text}%" if measure.percent and text != "n/a" else text


def _leader(summary: Summary, standings: list[Standing], measure: Measure) -> str:
    if summary.cells[FAILED.name].values.all() and measure is FAILED:
        return f"Every replicate failed. The first: {summary.failures[0].error}"
    (first, *rest), arms = standings, described(summary.study.arms)
    sentence = f"{measure.title}: {arms[first.arm]} has {shown_as(measure, first.mean)}"
    if measure.ideal is None or not rest or not rest[0].complete:
        return f"{sentence}."
    gap = rest[0].behind
    if abs(gap.value) + gap.mcse < 1e-9:
        return f"{sentence}, exactly as {arms[rest[0].arm]} has."
    verdict = "ahead of" if abs(gap.value) > 2 * gap.mcse else "not clearly ahead of"
    gap = Figure(abs(gap.value), gap.mcse)
    return f"{sentence}, {verdict} {arms[rest[0].arm]} (by {shown_as(measure, gap)})."


def _ranked(summary: Summary, standings: list[Standing], measure: Measure) -> Table:
    arms, failed = described(summary.study.arms), summary.cells[FAILED.name]
    rows = [
        [
            str(place + 1) if standing.complete and measure.ideal is not None else "",
            arms[standing.arm],
            shown_as(measure, standing.mean) + ("" if standing.complete else " *"),
            shown_as(measure, standing.behind) if place else "",
            shown_as(FAILED, failed.mean(arm_cells(summary.study, standing.arm))),
        ]
        for place, standing in enumerate(standings)
    ]
    caption = "Mean over the conditions, and the paired difference from the first row."
    if not all(standing.complete for standing in standings):
        caption += " * often fails or has no value in some conditions, and so has no rank."
    return Table(["Rank", "Arm", measure.title, "Difference", "Failed"], rows, caption)


def _means(summary: Summary, measures: list[Measure]) -> Table:
    study = summary.study
    rows = [
        [arm, *(shown_as(m, summary.cells[m.name].mean(arm_cells(study, a))) for m in measures)]
        for a, arm in enumerate(described(study.arms))
    ]
    caption = "Each measure's mean over the conditions in which it applies."
    header, *rows = _narrow([["Arm", *(measure.title for measure in measures)], *rows])
    return Table(header, rows, caption)


def _breakdowns(summary: Summary, measure: Measure, *, folded: bool) -> list[Block]:
    """The measure at each level of each factor, then in each condition."""
    study, cells = summary.study, summary.cells[measure.name]
    groups = {f.name: f.levels for f in factors(study) if not f.of_arms}
    if len(groups) > 1:
        each = np.eye(len(study.conditions), dtype=bool)[..., None]
        groups["condition"] = dict(zip(described(study.conditions), each, strict=True))
    tables: list[Block] = []
    for name, levels in groups.items():
        if len(levels) > MOST_ROWS:
            tables.append(Paragraph(f"{measure.title} by {name} is in summary.csv."))
            continue
        arms = range(len(study.arms))
        rows = [
            [
                level or "none",
                *(shown_as(measure, cells.mean(at & arm_cells(study, a))) for a in arms),
            ]
            for level, at in levels.items()
        ]
        header, *rows = _narrow([[name, *described(study.arms)], *rows])
        caption = f"{measure.title}, by {name}"
        tables.append(Table(header, rows, caption, folded or name == "condition"))
    return tables


def _narrow(rows: list[list[str]]) -> list[list[str]]:
    """A table turned on its side, if it would be too wide and that helps."""
    wide = len(rows[0]) > max(8, len(rows))
    return [list(column) for column in zip(*rows, strict=True)] if wide else rows
