"""The part of the Agent Trajectory Interchange Format that says what was spent, and when."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from elosim.errors import InputError
from elosim.readers.text import lines_of

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)] | None
M = TypeVar("M", bound=BaseModel)


class Metrics(BaseModel):
    prompt_tokens: Amount = None  # cached ones included
    completion_tokens: Amount = None
    cached_tokens: Amount = None
    cost_usd: Amount = None

    def on(self, axis: str) -> float:
        output = self.completion_tokens or 0
        total = (self.prompt_tokens or 0) + output
        uncached = max(total - (self.cached_tokens or 0), output)
        amounts = {"tokens": total, "uncached": uncached, "output": output, "cost": self.cost_usd}
        return amounts.get(axis) or 0


class Reference(BaseModel):
    trajectory_id: str | None = None
    trajectory_path: str | None = None


class Outcome(BaseModel):
    subagent_trajectory_ref: list[Reference] | None = None


class Observation(BaseModel):
    results: list[Outcome] = []


class Step(BaseModel):
    step_id: int
    timestamp: datetime | None = None
    metrics: Metrics | None = None
    observation: Observation | None = None
    is_copied_context: bool | None = None


class Agent(BaseModel):
    name: str
    model_name: str | None = None


class Totals(BaseModel):
    total_prompt_tokens: Amount = None
    total_completion_tokens: Amount = None


class Trajectory(BaseModel):
    agent: Agent
    steps: list[Step]
    trajectory_id: str | None = None
    final_metrics: Totals | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: list["Trajectory"] | None = None


def load(file: Path, model: type[M]) -> M:
    content = "".join(lines_of(file))
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{file}{where and ', ' + where}: {first['msg']}") from None


def calls(
    file: Path, root: Trajectory, seen: set[Path], began: float | None = None
) -> Iterator[tuple[float, Metrics]]:
    """The time and metrics of each step, with those of subagents and continuations, once each.

    A subagent's step without a timestamp takes `began`, that of the step which called it.
    """
    seen.add(file.resolve())
    embedded = root.subagent_trajectories or []
    called: dict[str | None, float | None] = {}
    files = [(root.continued_trajectory_ref, began)]
    for step in root.steps:
        if step.is_copied_context:
            continue
        stamp = step.timestamp
        when = stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp() if stamp else began
        if when is not None:
            yield when, step.metrics or Metrics()
        elif step.metrics:
            raise InputError(f"{file}, step {step.step_id}: no timestamp to join submissions by")
        for outcome in step.observation.results if step.observation else ():
            for reference in outcome.subagent_trajectory_ref or ():
                if any(reference.trajectory_id == inner.trajectory_id for inner in embedded):
                    called[reference.trajectory_id] = when
                else:
                    files.append((reference.trajectory_path, when))
    for inner in embedded:
        yield from calls(file, inner, seen, called.get(inner.trajectory_id))
    for name, when in files:
        # Trials get moved, and a log should not lead elsewhere: only its own folder is read.
        if name and (other := file.parent / Path(name).name).resolve() not in seen:
            yield from calls(other, load(other, Trajectory), seen, when)
