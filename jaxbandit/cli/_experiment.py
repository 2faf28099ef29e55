"""Experiment files: a study's arguments in TOML. No text in them is ever run as code."""

import copy
import inspect
import json
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import built
from jaxbandit._engine.runner import dry_run
from jaxbandit._results import Result
from jaxbandit._studies.sweeps import checked_axes, points, sweep
from jaxbandit.cli._catalogue import STUDIES, Part

_MAX_BYTES = 10**6
_FILE_KEYS = {"source", "losses"}
_NOT_IN_FILES = ("executor", "progress")


class Experiment:
    """The keys of the file are the arguments of the study's `simulate`.

    A table with a `type` stands for an object, and `[sweep]` lists values for dotted keys.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        self._text, self._settings = _read(self._path)
        self._built: dict[str, Any] = {}

    def data_files(self) -> list[Path]:
        """Those that it reads, at any point of its sweep."""

        def within(key: str, value: object) -> Iterator[str]:
            if isinstance(value, dict):
                for name, inner in value.items():
                    yield from within(name, inner)
            elif isinstance(value, list):
                for inner in value:
                    yield from within(key, inner)
            elif isinstance(value, str) and key.rpartition(".")[2] in _FILE_KEYS:
                yield value

        return [self._beside(name) for name in within("", self._settings)]

    def run(self, options: Mapping[str, Any]) -> Result:
        """`options` override the file. Every point is checked before the first one runs."""
        settings = dict(self._settings)
        axes = _dotted(settings.pop("sweep", {}))

        def study(**point: Any) -> Result:
            return self._simulate(_with_values(settings, point), options)

        for point in points(checked_axes(axes) if axes else {}):
            try:
                with dry_run():
                    study(**point)
            except InputError as error:
                where = f", at {point}" if point else ""
                raise InputError(f"{self._path.name}{where}: {error}") from None
        result = sweep(study, axes) if axes else study()
        result.data.attrs["experiment"] = self._text
        return result

    def _simulate(self, settings: dict[str, Any], options: Mapping[str, Any]) -> Result:
        if "study" not in settings:
            _refuse_near_miss("study", settings, "")
            raise InputError(f"the key study is missing. {checks.alternatives('', STUDIES)}")
        simulate, parts = STUDIES[checks.choice("study", settings.pop("study"), STUDIES)]
        _check_keys(simulate, settings, "")
        for key, part in parts.items():
            settings[key] = (
                self._several(key, settings[key], part)
                if part.several
                else self._one(key, settings[key], part)
            )
        if isinstance(settings.get("checkpoint"), str):
            settings["checkpoint"] = self._beside(settings["checkpoint"])
        return simulate(**settings | dict(options))

    def _several(self, key: str, tables: Any, part: Part) -> Any:
        if isinstance(tables, list):
            return [
                self._one(f"{key}.{number}", table, part) for number, table in enumerate(tables)
            ]
        if not isinstance(tables, dict) or isinstance(tables.get("type"), str):
            return self._one(key, tables, part)
        return {name: self._one(f"{key}.{name}", table, part) for name, table in tables.items()}

    def _one(self, key: str, table: Any, part: Part) -> Any:
        if not isinstance(table, dict):
            raise InputError(f"{key} must be a table with a type, got {table!r}")
        if "type" not in table:
            _refuse_near_miss("type", table, f"{key}.")
            raise InputError(
                f"the key {key}.type is missing. {checks.alternatives('', part.types)}"
            )

        def construct(place: str, kind: Any, arguments: dict[str, Any]) -> Any:
            types = part.inner if part.inner and place != key else part.types
            build = types[checks.choice(f"{place}.type", kind, types)]
            _check_keys(build, arguments, f"{place}.")
            for name in arguments.keys() & _FILE_KEYS:
                if isinstance(arguments[name], str):
                    arguments[name] = self._beside(arguments[name])
            try:
                return build(**arguments)
            except InputError as error:
                raise InputError(f"in [{place}], {error}") from None

        signature = json.dumps([key, table], default=str)
        if signature not in self._built:  # so that a sweep reads a data file once
            self._built[signature] = built(table, construct, key)
        return self._built[signature]

    def _beside(self, path: str) -> Path:
        return self._path.parent / Path(path).expanduser()


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"There is no file {path}: give the path of an experiment file")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path.name} is over the limit of 1 MB: put its data in a table file")
    try:
        text = path.read_text("utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not UTF-8 text, as TOML must be: save it as UTF-8"
        ) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}") from None


def _check_keys(function: Callable[..., Any], given: Collection[str], prefix: str) -> None:
    parameters = inspect.signature(function).parameters
    known = [name for name in parameters if name not in _NOT_IN_FILES]
    for name in given:
        if name not in known:
            choices = (
                checks.alternatives(name, known if prefix else [*known, "sweep"])
                if known
                else "It takes none."
            )
            raise InputError(f"the key {prefix}{name} is unknown. {choices}")
    for name in known:
        if parameters[name].default is inspect.Parameter.empty and name not in given:
            raise InputError(f"the key {prefix}{name} is missing: add it")


def _refuse_near_miss(wanted: str, table: Collection[str], prefix: str) -> None:
    if (near := checks.near_miss(wanted, table)) is not None:
        raise InputError(f"the key {prefix}{near} is unknown. Did you mean {wanted!r}?")


def _dotted(table: Any, prefix: str = "") -> dict[str, Any]:
    """TOML nests a dotted key unless it is quoted. Both spellings name the same axis."""
    if not isinstance(table, dict):
        if not prefix:
            raise InputError(f"sweep must be a table of lists, got {table!r}")
        return {prefix[:-1]: table}
    return {
        key: values
        for name in table
        for key, values in _dotted(table[name], f"{prefix}{name}.").items()
    }


def _with_values(settings: dict[str, Any], point: Mapping[str, Any]) -> dict[str, Any]:
    settings = copy.deepcopy(settings)
    for key, value in point.items():
        *parents, last = key.split(".")
        node: Any = settings
        for name in parents:
            node = node[_step(node, name, key)]
        node[last if isinstance(node, dict) else _step(node, last, key)] = value
    return settings


def _step(node: Any, name: str, key: str) -> Any:
    if not isinstance(node, dict | list):
        raise InputError(f"the sweep key {key} goes on past a plain value, at {name!r}")
    places = {str(place): place for place in (node if isinstance(node, dict) else range(len(node)))}
    if name not in places:
        raise InputError(
            f"the sweep key {key} has no {name!r} to follow. {checks.alternatives(name, places)}"
        )
    return places[name]
