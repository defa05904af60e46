"""Sentences in a study file whose figures come from the run, so that they cannot go stale.

{regret: sessions=5; estimator=a}                    the mean over the cells that match
{max regret: estimator=a}                            the largest such cell; also min
{regret: sessions=5; estimator=a minus estimator=b}  a paired difference; `over` gives the ratio
"""

import re
from dataclasses import dataclass

import numpy as np

from elosim.arrays import Bools
from elosim.errors import InputError, unknown
from elosim.studies.measures import Measure
from elosim.studies.study import Study
from elosim.studies.summary import Figure, Summary

_QUERY = re.compile(r"\s*(?:(min|max) )?(\w+)\s*(?::(.*?)(?: (minus|over) ([\w.]+=.*))?)?")


@dataclass(frozen=True)
class Query:
    measure: Measure
    extreme: str | None
    chosen: Bools  # [condition, arm]
    relation: str | None
    other: Bools

    def answer(self, summary: Summary) -> Figure:
        cells = summary.cells[self.measure.name]
        first, second = (self._weights(summary, at) for at in (self.chosen, self.other))
        if self.relation is None:
            return cells.combined(first)
        if self.relation == "minus":
            return cells.combined(first - second)
        below = cells.combined(second).value or np.nan
        ratio = cells.combined(first).value / below
        return Figure(ratio, cells.combined((first - ratio * second) / below).mcse)

    def _weights(self, summary: Summary, chosen: Bools) -> np.typing.NDArray[np.float64]:
        cells = summary.cells[self.measure.name]
        values = np.where(chosen, cells.values, np.nan)
        if self.extreme and not np.isnan(values).all():
            index = np.nanargmax(values) if self.extreme == "max" else np.nanargmin(values)
            chosen = np.arange(values.size).reshape(values.shape) == index
        return cells.weights(chosen)


def parsed(study: Study) -> list[list[str | Query]]:
    """Each finding as pieces of text and queries."""
    return [
        [_query(study, piece) if i % 2 else piece for i, piece in enumerate(pieces)]
        for pieces in (re.split(r"\{(.*?)\}", " ".join(f.split())) for f in study.header.findings)
    ]


def _query(study: Study, text: str) -> Query:
    match = _QUERY.fullmatch(text)
    if match is None:
        raise InputError(f"findings: write {{{text}}} as {{measure: factor=level; factor=level}}")
    extreme, name, where, relation, instead = match.groups()
    if name not in study.measures:
        raise InputError(f"findings: {unknown('measure', name, study.measures)}")
    first = _filters(where)
    chosen, other = _cells(study, first), _cells(study, first | _filters(instead))
    return Query(study.measures[name], extreme, chosen, relation, other)


def _filters(text: str | None) -> dict[str, list[str]]:
    """Levels of one factor may be joined by `|`."""
    pairs = (part.partition("=") for part in (text or "").split(";") if part.strip())
    return {key.strip(): [v.strip() for v in values.split("|")] for key, _, values in pairs}


def _cells(study: Study, filters: dict[str, list[str]]) -> Bools:
    chosen = np.ones((len(study.conditions), len(study.arms)), dtype=bool)
    for factor, levels in filters.items():
        of_arms = factor in study.arms[0].labels
        if not of_arms and factor not in study.conditions[0].labels:
            names = [*study.conditions[0].labels, *study.arms[0].labels]
            raise InputError(f"findings: {unknown('factor', factor, names)}")
        labels = [c.labels[factor] for c in (study.arms if of_arms else study.conditions)]
        if strangers := [level for level in levels if level not in labels]:
            raise InputError(f"findings: {unknown(factor, strangers[0], set(labels))}")
        chosen &= np.isin(labels, levels) if of_arms else np.isin(labels, levels)[:, None]
    return chosen
