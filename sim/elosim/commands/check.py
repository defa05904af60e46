"""`elosim check`: the paper's theorems against the rating pipeline."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from elosim.arrays import Seed, generator
from elosim.commands.result import Origin, Result
from elosim.keywords import suggests_keywords
from elosim.progress import progress_bar
from elosim.reports.document import Document
from elosim.theorems.suite import Findings, chosen, examine


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Checks(Result):
    """What `check` returns."""

    checks: pd.DataFrame  # a row per claim and control
    passed: bool  # whether every claim holds and every control fails
    _findings: Findings

    def _fields(self) -> dict[str, Any]:
        return {"passed": self.passed, "checks": self.checks}

    def _document(self) -> Document:
        from elosim.reports.theorems import theory_document

        return theory_document(self._findings)


@suggests_keywords
def check(
    theorems: str | Iterable[str] = (),
    *,
    seed: Seed = 0,
    out: str | Path | None = None,
    progress: bool = False,
) -> Checks:
    """Simulate any of theorems "3.1", "6.1", "6.2" and "7.1" (all by default) against closed forms.

    A check holds if its interval lies within a margin of the expected value, fails if it lies
    beyond it, and is otherwise inconclusive. The intervals of one run have 95% confidence together.
    """
    origin = Origin.of("check", locals())
    wanted, rng = chosen(theorems), generator(seed)
    work = sum(len(theorem.experiments) for theorem in wanted)
    with progress_bar("Simulating", work, shown=progress) as advance:
        findings = examine(wanted, rng, advance)
    result = Checks(
        checks=findings.checks,
        passed=findings.wrong.empty,
        warnings=tuple(findings.failures),
        _findings=findings,
        _origin=origin,
    )
    if out is not None:
        result.save(out)
    return result
