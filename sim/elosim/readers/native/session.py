"""What each native reader gives: sessions with cumulative budgets on the chosen axis."""

from dataclasses import dataclass
from pathlib import Path

from elosim.errors import InputError


@dataclass(frozen=True)
class Session:
    file: Path
    system: str
    task: str
    name: str
    rows: list[tuple[float, float]]  # (budget, score) of each submission; NaN is no result
    end: float
    identity: str  # the same in two logs that hold the same run
    setup: str = ""  # differs between runs that should not be pooled


def no_axis(file: Path, axis: str, others: str) -> InputError:
    return InputError(f"{file}: nothing is recorded for --axis {axis}. Try --axis {others}")
