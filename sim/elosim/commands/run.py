"""`elosim run`: a study, from its file to its report."""

import shlex
import tempfile
import traceback
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

import pandas as pd

from elosim.commands.result import Origin, Result
from elosim.keywords import suggests_keywords
from elosim.reports.document import Code, Document, Paragraph, Points
from elosim.reports.folder import require_replaceable, write_table
from elosim.reports.study import findings, size, study_document
from elosim.studies import store
from elosim.studies.comparisons import described, effects, factors, ranking
from elosim.studies.export import replicate_frames
from elosim.studies.findings import parsed
from elosim.studies.measures import FAILED
from elosim.studies.runner import Backend, Workers, complete, job_named, replay_name
from elosim.studies.study import Study
from elosim.studies.summary import Summary
from elosim.workers import worker_count


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class StudyResult(Result):
    summary: pd.DataFrame  # the factors, then measure, estimate, mcse, replicates
    ranking: pd.DataFrame  # arm, measure, estimate, mcse, difference, difference_mcse
    effects: pd.DataFrame  # factor, level, effect, mcse
    computed: int  # results made by this run
    reused: int  # results found in the store
    _summary: Summary
    _replays: list[str]

    def _fields(self) -> dict[str, Any]:
        names = ("computed", "reused", "ranking", "effects", "summary")
        fields = {name: getattr(self, name) for name in names}
        return _size(self._summary.study) | {"findings": findings(self._summary)} | fields

    def _document(self) -> Document:
        return study_document(self._summary, self.effects, list(self.warnings), self._replays)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DryRun(Result):
    _study: Study

    def _fields(self) -> dict[str, Any]:
        return _size(self._study)

    def _document(self) -> Document:
        total = f"{size(self._study)} That is {self._fields()['analyses']:,} analyses."
        levels = [f"{f.name}: {'; '.join(f.levels)}" for f in factors(self._study)]
        return Document(self._study.header.title, [Paragraph(total), Points(levels)])


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Replay(Result):
    values: dict[str, Any]
    error: str | None  # the traceback

    def _fields(self) -> dict[str, Any]:
        return {"values": self.values, "error": self.error}

    def _document(self) -> Document:
        lines = (f"{key}: {value}" for key, value in self.values.items())
        return Document("One replicate", [Code(self.error or "\n".join(lines))])


@overload
def run(
    study: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = ...,
    replicates: int | None = ...,
    seed: int | None = ...,
    jobs: int | None = ...,
    backend: Backend = ...,
    scheduler: str | None = ...,
    dry_run: Literal[False] = ...,
    replay: None = ...,
    progress: bool = ...,
) -> StudyResult: ...


@overload
def run(
    study: str | Path | Mapping[str, Any], *, dry_run: bool, **options: Any
) -> StudyResult | DryRun | Replay: ...


@overload
def run(study: str | Path | Mapping[str, Any], *, replay: str, **options: Any) -> Replay: ...


@suggests_keywords
def run(  # type: ignore[misc]
    study: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    backend: Backend = "loky",
    scheduler: str | None = None,
    dry_run: bool = False,
    replay: str | None = None,
    progress: bool = False,
) -> StudyResult | DryRun | Replay:
    """Run a study file, or a dict with the same keys, in which your own objects may stand.

    `out` keeps the replicates, so that the next run computes only what is new. `replicates` and
    `seed` replace the study's own. `replay` runs one replicate here, to show its traceback.
    """
    arguments = dict(locals())
    plan = Study.of(study, replicates=replicates, seed=seed)
    parsed(plan)  # a slip in a finding should not surface only after the run
    workers = Workers(worker_count(jobs), backend, scheduler)
    origin = Origin.of("run", arguments | {"seed": plan.header.seed})
    if dry_run:
        return DryRun(_origin=origin, _study=plan)
    if replay is not None:
        return _replayed(plan, replay, origin)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        require_replaceable(folder, ["report.md", "report.html", "summary.csv", "replicates.csv"])
        stored = stack.enter_context(store.opened(folder, plan))
        computed = complete(plan, stored, workers, progress=progress)
        summary = Summary.of(plan, stored.outcomes)
        result = _result(summary, computed, study, origin)
        if out is not None:
            write_table(replicate_frames(summary, stored), folder, "replicates.csv")
            result.save(folder)
    return result


def _result(summary: Summary, computed: int, source: object, origin: Origin) -> StudyResult:
    study, arms = summary.study, described(summary.study.arms)
    main = next((m for m in study.shown if summary.cells[m.name].used.any()), FAILED)
    runs, seed = len(study.conditions) * study.header.replicates, study.header.seed
    warnings, replays = study.kind.notes([c.setup for c in study.conditions]), []
    for arm, failures in sorted(summary.failures.items()):
        name = replay_name(study, failures.condition, arm, failures.replicate)
        replays.append(
            f"elosim.run(study, seed={seed}, replay={name!r})"
            if isinstance(source, Mapping)
            else f"elosim run {shlex.quote(str(source))} --seed {seed} --replay {name}"
        )
        warnings.append(
            f"{arms[arm]} failed in {failures.count:,} of {runs:,} replicates, which its other "
            f"measures leave out. The first: {failures.error}. To replay it: {replays[-1]}"
        )
    standings = [(arms[s.arm], main.name, *s.mean, *s.behind) for s in ranking(summary, main)]
    columns = ["arm", "measure", "estimate", "mcse", "difference", "difference_mcse"]
    return StudyResult(
        _origin=origin,
        warnings=warnings,
        summary=summary.table(),
        ranking=pd.DataFrame(standings, columns=columns),
        effects=effects(summary, main),
        computed=computed,
        reused=runs * len(arms) - computed,
        _summary=summary,
        _replays=replays,
    )


def _replayed(study: Study, name: str, origin: Origin) -> Replay:
    job = job_named(study, name)
    try:
        return Replay(_origin=origin, values=job.row(job.arms[0][1], job.data()), error=None)
    except (Exception, SystemExit):
        return Replay(_origin=origin, values={}, error=traceback.format_exc())


def _size(study: Study) -> dict[str, Any]:
    conditions, arms, replicates = len(study.conditions), len(study.arms), study.header.replicates
    counts = {"conditions": conditions, "arms": arms, "replicates": replicates}
    return counts | {"analyses": conditions * arms * replicates}
