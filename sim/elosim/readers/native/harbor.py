"""Harbor trials. Steps have tokens but no score, so submissions are joined by timestamp."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from elosim.arrays import Floats
from elosim.errors import InputError, listed
from elosim.readers.native import atif
from elosim.readers.native.session import Session, no_axis
from elosim.readers.options import ReadOptions
from elosim.readers.roles import read_roles
from elosim.readers.tables import Table

LATE = 1800  # seconds after the last step; any wrong time zone is at least this far off


class _Result(BaseModel):
    task_name: str


def trial_of(file: Path) -> Path:
    file = file.absolute()
    if file.parent.name == "agent":
        return file.parent.parent
    return file.parent if file.stem == "trajectory" else file.with_suffix("")


def read(files: list[Path], axis: str, reading: ReadOptions, warnings: list[str]) -> list[Session]:
    given = reading.get("submissions")
    if given is None:
        raise InputError(
            f"{files[0]}: Harbor's steps have no scores. Add --submissions FILE, with the columns "
            "trial, timestamp and score"
        )
    trials = [trial_of(file) for file in files]
    for trial in trials:
        if trial.parent.name == "steps" and (trial.parent.parent / "config.json").exists():
            raise InputError(f"{trial.parent.parent}: trials with several steps are not read")
    submitted = _submissions(Path(given).expanduser(), trials, reading, warnings)
    if silent := [trial.name for trial in trials if trial not in submitted]:
        warnings.append(f"These trials have no submission, so never score: {listed(silent)}.")
    nothing = (np.empty(0), np.empty(0))
    sessions = [
        _session(file, trial, *submitted.get(trial, nothing), axis, warnings)
        for file, trial in zip(files, trials, strict=True)
    ]
    # A trial that died at once spent nothing. One that scored must have spent something.
    if free := next((s for s in sessions if s.rows and not s.end), None):
        raise no_axis(free.file, axis, "time" if axis == "tokens" else "tokens")
    return sessions


def _submissions(
    given: Path, trials: list[Path], reading: ReadOptions, warnings: list[str]
) -> dict[Path, tuple[Floats, Floats]]:
    """Times and scores by trial, from one file for all or from one inside each."""
    columns = {"system": "", "task": "", "session": "trial", **(reading.get("columns") or {})}
    options = reading.copy()
    options.update({"axis": "time", "columns": columns})

    def table(file: Path, names: dict[str, str]) -> Table:
        found = read_roles(file, str(file), names, None, options, empty=True)
        warnings.extend(found.warnings)
        return found

    inside = [trial for trial in trials if not given.is_absolute() and (trial / given).is_file()]
    if inside:
        own = {trial: table(trial / given, {"session": trial.name}) for trial in inside}
        return {t: (o.numbers["budget"], o.numbers["score"]) for t, o in own.items() if len(o)}
    whole = table(given, {})
    names, by_name = whole.names["session"], {trial.name: trial for trial in trials}
    if len(by_name) < len(set(trials)):
        raise InputError(f"{given}: two trials have one name, so give each its own submissions")
    strangers = [name for name in names.labels if name not in by_name]
    if len(strangers) == len(names.labels):
        raise InputError(f"{given}: none of its rows names one of the trials {listed(by_name, 3)}")
    if strangers:
        warnings.append(f"{given} names trials that were not read: {listed(strangers)}.")
    order = np.argsort(names.codes, kind="stable")
    groups = np.split(order, np.bincount(names.codes, minlength=len(names.labels)).cumsum())
    return {
        by_name[name]: (whole.numbers["budget"][rows], whole.numbers["score"][rows])
        for name, rows in zip(names.labels, groups, strict=False)
        if name in by_name
    }


def _session(
    file: Path, trial: Path, times: Floats, scores: Floats, axis: str, warnings: list[str]
) -> Session:
    root = atif.load(file, atif.Trajectory)
    calls = sorted(atif.calls(file, root, set()), key=lambda call: call[0])
    if not calls:
        raise InputError(f"{file}: no step has a timestamp to join submissions by")
    stamps = np.array([when for when, _ in calls])
    order = np.argsort(times, kind="stable")
    times, scores = times[order], scores[order]
    if ((times < stamps[0] - 1) | (times > stamps[-1] + LATE)).any():
        warnings.append(
            f"{trial.name} has submissions from before its first step or long after its last. "
            "Check the time zones: a timestamp without one is read as UTC."
        )
    if axis == "time":
        budgets, end = np.maximum(times - stamps[0], 0), stamps[-1] - stamps[0]
    else:
        spent = np.cumsum([0, *(metrics.on(axis) for _, metrics in calls)])
        budgets, end = spent[np.searchsorted(stamps, times + 1e-6, side="right")], spent[-1]
    if axis not in ("time", "rows") and (totals := root.final_metrics):
        claimed = (totals.total_prompt_tokens or 0) + (totals.total_completion_tokens or 0)
        if (counted := sum(metrics.on("tokens") for _, metrics in calls)) < 0.9 * claimed:
            warnings.append(
                f"{file}: its steps hold {counted / claimed:.0%} of the tokens in its "
                "final_metrics, so its budgets are too low."
            )
    task = trial.name.rpartition("__")[0] or "task"
    if (result := trial / "result.json").is_file():
        task = atif.load(result, _Result).task_name
    return Session(
        file,
        system="/".join(filter(None, (root.agent.name, root.agent.model_name))),
        task=task,
        name=trial.name,
        rows=list(zip(budgets.tolist(), scores.tolist(), strict=True)),
        end=len(times) if axis == "rows" else max([float(end), *budgets.tolist()]),
        identity=str(file.resolve()),
    )
