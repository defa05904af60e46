"""Elo-per-token analysis of long agent runs, with simulated agents whose truth is known.

Each command is a function of the same name. They load on first use, so that `elosim --help`
does not wait for numpy.
"""

from importlib import import_module
from typing import Any

from elosim.errors import InputError

__version__ = "0.1.0"

_COMMANDS = ("analyze", "check", "plan", "rate", "run", "simulate", "splits")
__all__ = ["InputError", *_COMMANDS]


def __getattr__(name: str) -> Any:
    if name in _COMMANDS:
        return getattr(import_module(f"elosim.commands.{name}"), name)
    raise AttributeError(f"module 'elosim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
