"""A study, read from a TOML file or the same thing as a dict, and checked before anything runs."""

import hashlib
import itertools
import json
import math
import pkgutil
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import Field

from elosim import limits
from elosim.errors import InputError, unknown
from elosim.settings import Settings, validated
from elosim.studies import kinds
from elosim.studies.crossing import Entry, entries
from elosim.studies.kind import Kind, Section
from elosim.studies.measures import FAILED, SECONDS, Measure

VERSION = 1


class Header(Settings):
    version: int = Field(VERSION, ge=1)
    kind: str = "agents"
    title: str = "Simulation study"
    about: str = ""
    findings: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()  # those to report; the first ranks the arms
    replicates: int = Field(200, ge=1, le=limits.STUDY_REPLICATES)
    seed: int = Field(0, ge=0)


@dataclass(frozen=True)
class Choice:
    """A condition or an arm: one level from each of its sections."""

    setup: dict[str, Any]
    labels: dict[str, str]
    name: str  # a digest of its settings alone, which seeds and replays go by
    key: str  # also of the seed and of all code that its results depend on


@dataclass(frozen=True)
class Study:
    header: Header
    conditions: list[Choice]
    arms: list[Choice]
    sections: list[list[str]]  # the factors of each section

    @classmethod
    def of(cls, source: str | Path | Mapping[str, Any], **overrides: int | None) -> "Study":
        given = {key: value for key, value in overrides.items() if value is not None}
        if isinstance(source, Mapping):
            return _study({**source, **given}, Path())
        path = Path(source)
        try:
            return _study(tomllib.loads(path.read_text("utf-8-sig")) | given, path.parent)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: a study file must be saved as UTF-8") from None
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise InputError(f"{path}: {error}") from None

    @property
    def kind(self) -> Kind:
        return kind_named(self.header.kind)

    @property
    def measures(self) -> dict[str, Measure]:
        return {measure.name: measure for measure in (*self.kind.measures, FAILED, SECONDS)}

    @property
    def shown(self) -> list[Measure]:
        names = self.header.measures or self.kind.shown or [m.name for m in self.kind.measures]
        return [self.measures[name] for name in dict.fromkeys(names)]


@cache
def kind_named(name: str) -> Kind:
    names = [module.name for module in pkgutil.iter_modules(kinds.__path__)]
    if name not in names:
        raise unknown("kind of study", name, names)
    kind: Kind = import_module(f"{kinds.__name__}.{name}").KIND
    return kind


@cache
def own_digest() -> str:
    """Of the code that computes results, so that another version never reuses this one's rows."""
    root = Path(__file__).parents[1]
    files = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py"))
    computing = (f for f in files if not f.startswith(("cli/", "commands/", "reports/")))
    return _digest([(root / file).read_text("utf-8") for file in computing])


def _study(spec: dict[str, Any], folder: Path) -> Study:
    if isinstance(version := spec.get("version"), int) and version > VERSION:
        raise InputError(f"version {version} needs a newer elosim; this one reads {VERSION}")
    header = validated(Header, {k: v for k, v in spec.items() if k in Header.model_fields}, "study")
    kind = kind_named(header.kind)
    keys = [*Header.model_fields, *(section.key for section in (*kind.conditions, *kind.arms))]
    if strangers := [key for key in spec if key not in keys]:
        raise unknown("key", strangers[0], keys)

    spec = kind.completed(spec | {"seed": header.seed})
    taken = {"measure", "estimate", "mcse", "replicate", "replicates", "error"}
    conditions = [_section(s, spec, folder, taken, one_factor=False) for s in kind.conditions]
    arms = [_section(s, spec, folder, taken, one_factor=True) for s in kind.arms]
    limits.whole_number(math.prod(map(len, arms)), "the number of arms", 1, limits.STUDY_ARMS)
    cells = math.prod(map(len, conditions + arms))
    limits.whole_number(cells, "conditions x arms", 1, limits.STUDY_CELLS)
    rows = cells * header.replicates
    limits.whole_number(rows, "conditions x arms x replicates", 1, limits.STUDY_ROWS)
    study = Study(
        header,
        _crossed(kind.conditions, conditions, header),
        [arm for arm in _crossed(kind.arms, arms, header) if kind.allows(arm.setup)],
        [list(section[0].labels) for section in conditions + arms],
    )
    if not study.arms:
        raise InputError(f"no crossing of {' and '.join(s.key for s in kind.arms)} can be run")
    if strangers := [name for name in header.measures if name not in study.measures]:
        raise unknown("measure", strangers[0], study.measures)
    return study


def _section(
    section: Section, spec: dict[str, Any], folder: Path, taken: set[str], *, one_factor: bool
) -> list[Entry]:
    """Its entries. A factor whose name is `taken` gets the section's key in front."""
    given = spec.get(section.key, section.default)
    if given is None:
        raise InputError(f"a study needs {section.key}. `elosim init` writes an example")
    found = entries(section, given, folder, one_factor=one_factor)
    names = {f: f"{section.key}.{f}" if f in taken else f for f in found[0].labels}
    taken.update(names.values())
    return [Entry(e.level, {names[f]: value for f, value in e.labels.items()}) for e in found]


def _crossed(
    sections: Sequence[Section], levels: list[list[Entry]], header: Header
) -> list[Choice]:
    choices = []
    for chosen in itertools.product(*levels):
        own = {section.key: entry.level for section, entry in zip(sections, chosen, strict=True)}
        name = _digest([header.kind, {key: level.content for key, level in own.items()}])
        code = [own_digest(), *(level.code for level in own.values())]
        choices.append(
            Choice(
                setup={key: level.value for key, level in own.items()},
                labels={factor: v for entry in chosen for factor, v in entry.labels.items()},
                name=name,
                key=_digest([name, header.seed, code]),
            )
        )
    return choices


def _digest(value: Any) -> str:
    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else repr(item)

    return hashlib.sha256(json.dumps(value, sort_keys=True, default=plain).encode()).hexdigest()[
        :16
    ]
