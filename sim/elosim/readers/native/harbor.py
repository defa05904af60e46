"""Harbor's trials: from their trajectories, or else from the logs that the agent itself left."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from elosim.readers.native import atif, claude_code, codex
from elosim.readers.native.finding import Found, agent_folder, trial_of
from elosim.readers.native.records import load
from elosim.readers.native.session import Dead, surviving
from elosim.readers.native.submissions import Run
from elosim.readers.native.transcript import Transcript, merged


class _Result(BaseModel):
    task_name: str


def read(found: Found, axis: str, warnings: list[str], dead: list[Dead]) -> list[Run]:
    """A run for each trial. A trial of several steps has a folder of logs for each."""
    trials: dict[Path, dict[Path, Found]] = defaultdict(dict)
    for tool, files in found.items():
        for file in files:
            step = trials[trial_of(file)].setdefault(agent_folder(file) or file, defaultdict(list))
            step[tool].append(file)

    def run(trial: Path) -> Run:
        lost: list[Dead] = []
        steps = trials[trial]
        alive = surviving(steps, lambda folder: _step(folder, steps[folder], warnings), lost)
        if not alive:
            raise lost[0]
        warnings.extend(f"{error}. {trial.name} is read without that step." for error in lost)
        parts = [part for step in alive.values() for part in step]
        return Run(merged(parts, axis, warnings), trial.name, trial, _task(trial))

    return list(surviving(trials, run, dead).values())


def _step(folder: Path, logs: Found, warnings: list[str]) -> list[Transcript]:
    lost: list[Dead] = []
    parts = list(surviving(logs["Harbor"], atif.read, lost).values())
    parts = parts or claude_code.read(logs["Claude Code"], warnings, lost)
    parts = parts or codex.read(logs["Codex"], warnings, lost)
    if not parts:
        raise lost[0]
    if len(parts) == 1 and (printed := folder / "claude-code.txt").is_file():
        parts[0].claims += claude_code.stated(printed)
    return parts


def _task(trial: Path) -> str:
    with suppress(Dead):  # a trial that was killed has no result, or half of one
        return load(trial / "result.json", _Result).task_name
    # Its name holds the start of the task's, so a finished trial of the same task may know more.
    start = trial.name.rpartition("__")[0]
    names = set()
    for other in trial.parent.iterdir() if start else ():
        if other.name.rpartition("__")[0] == start:
            with suppress(Dead):
                names.add(load(other / "result.json", _Result).task_name)
    return names.pop() if len(names) == 1 else start or "task"
