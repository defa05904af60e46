"""A user's function or class, in a form that reaches every worker and shows when it changes."""

import hashlib
import inspect
import json
import sys
import sysconfig
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import cloudpickle

from elosim.budgets import parse_budget
from elosim.errors import InputError, unknown

Sources = tuple[tuple[str, str, bytes], ...]  # module name, file, text


@dataclass(frozen=True)
class UserCode:
    name: str
    sources: Sources = ()  # its file, as `__main__`, and the modules beside it that it imports
    pickled: bytes = b""  # an object that was passed from Python

    @classmethod
    def of(cls, given: object, folder: Path) -> "UserCode":
        """From "file.py:name", with the file relative to `folder`, or from the object itself."""
        if not isinstance(given, str):
            return cls._of_object(given)
        file, _, name = given.rpartition(":")
        path = (folder / file).with_suffix(".py") if file else folder
        if not path.is_file():
            raise InputError(f"{given}: there is no file {folder / file}")
        try:
            code = cls(name, _local_sources(path))
            module = _import(code.sources)
        except Exception as error:
            raise InputError(f"{file} cannot be loaded: {type(error).__name__}: {error}") from error
        if not hasattr(module, name):
            names = (n for n, value in vars(module).items() if callable(value))
            raise InputError(f"{file}: {unknown('function or class', name, names)}")
        return code

    @classmethod
    def _of_object(cls, given: Any) -> "UserCode":
        module, sources = inspect.getmodule(given), Sources()
        file = Path(getattr(module, "__file__", None) or "")
        installed = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"))
        if module and file.is_file() and not any(map(file.is_relative_to, installed)):
            sources = _local_sources(file)
            if module.__name__.partition(".")[0] not in ("__main__", "elosim"):
                cloudpickle.register_pickle_by_value(module)  # workers may not have its file
        name = getattr(given, "__name__", type(given).__name__)
        return cls(name, sources, cloudpickle.dumps(given))

    @cached_property
    def digest(self) -> str:
        return _digest(self.sources, self.pickled)

    def load(self) -> Any:
        if self.pickled:
            return cloudpickle.loads(self.pickled)
        return getattr(_import(self.sources), self.name)

    def bound(self, method: str, settings: dict[str, Any]) -> Any:
        """A function to call: a class is made with `settings`, and a function is given them."""
        target = self.load()
        try:
            taker = target if inspect.isclass(target) else getattr(target, method, target)
            settings = {key: _typed(value, key, taker) for key, value in settings.items()}
            if inspect.isclass(target):
                target, settings = target(**settings), {}
            if not callable(function := getattr(target, method, target)):
                raise TypeError(f"it needs a method called {method}")
            inspect.signature(function).bind_partial(**settings)
        except Exception as error:
            raise InputError(f"{self.name}: {type(error).__name__}: {error}") from error
        return _Bound(target, function, settings)


@dataclass(frozen=True)
class _Bound:
    owner: Any
    function: Any
    settings: dict[str, Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments, **self.settings)


def described(error: Exception) -> str:
    """In one line, with the last place in the user's code that it passed through."""
    libraries = (
        sysconfig.get_path("purelib"),
        sysconfig.get_path("stdlib"),
        str(Path(__file__).parent),
    )
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not any(map(Path(f.filename).is_relative_to, libraries))]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def _typed(value: Any, key: str, taker: Any) -> Any:
    """Text such as "0.5", "10M" or "true" as what it spells, unless the parameter is for text."""
    parameter = inspect.signature(taker).parameters.get(key)
    for_text = parameter and (
        isinstance(parameter.default, str) or parameter.annotation in (str, "str")
    )
    if isinstance(value, str) and not for_text:
        for parse in (json.loads, parse_budget):
            with suppress(ValueError):
                return parse(value)
    return value


def _local_sources(path: Path) -> Sources:
    finder = ModuleFinder(path=[str(path.absolute().parent)])
    finder.run_script(str(path.absolute()))
    files = {name: getattr(module, "__file__", None) for name, module in finder.modules.items()}
    return tuple(
        (name, file, Path(file).read_bytes())
        for name, file in sorted(files.items())
        if file and file.endswith(".py")
    )


def _digest(sources: Sources, pickled: bytes = b"") -> str:
    texts = [(name, text) for name, _, text in sources]
    return hashlib.sha256(repr(texts).encode() + pickled).hexdigest()[:16]


@cache
def _import(sources: Sources) -> Any:
    """From the text that was fingerprinted, never from a file or bytecode that may differ."""
    main = f"elosim_user_{_digest(sources)}"
    modules = {main if name == "__main__" else name: (file, text) for name, file, text in sources}
    for name in modules:
        sys.modules.pop(name, None)
    sys.meta_path.insert(0, _Importer(modules))
    return import_module(main)


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    def __init__(self, modules: dict[str, tuple[str, bytes]]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in self._modules else None

    def get_filename(self, name: str) -> str:
        return self._modules[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(self._modules.values())[path]
