"""Elo-per-token analysis of long agent runs, with simulated agents whose truth is known.

Each command is a function of the same name. They load on first use, so that `elosim --help`
does not wait for numpy.
"""

import importlib as _importlib
import typing as _typing

from elosim.errors import InputError

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Order",
    "Session",
    "State",
    "Terms",
    "analyze",
    "check",
    "compare",
    "laws",
    "load",
    "plan",
    "rate",
    "read",
    "run",
    "simulate",
    "splits",
    "steer",
]

if _typing.TYPE_CHECKING:
    from elosim import laws
    from elosim.commands.analyze import analyze
    from elosim.commands.check import check
    from elosim.commands.compare import compare
    from elosim.commands.plan import plan
    from elosim.commands.rate import rate
    from elosim.commands.read import read
    from elosim.commands.run import run
    from elosim.commands.simulate import simulate
    from elosim.commands.splits import splits
    from elosim.commands.steer import steer
    from elosim.policies.state import Order, Session, State, Terms
else:

    def __getattr__(name: str) -> object:
        if name == "laws":
            return _importlib.import_module("elosim.laws")
        if name in ("Order", "Session", "State", "Terms"):
            return getattr(_importlib.import_module("elosim.policies.state"), name)
        if name in __all__:
            return getattr(_importlib.import_module(f"elosim.commands.{name}"), name)
        raise AttributeError(f"module 'elosim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
