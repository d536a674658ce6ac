"""`study.toml`: a command's options as a file, with the checksums of its inputs."""

import hashlib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import tomli_w

from timesift_core.data import TimesiftError, check_choice, listed, warn
from timesift_records.api import files_in

NAME = "study.toml"
_PATHS = ("targets", "series", "plots", "exclude", "out", "cache")
_OF_THIS_MACHINE = ("study", "out", "cache", "no_cache", "scheduler", "jobs")
_RECORDED = ("checksums", "versions")
_OTHER_NAMES = {"learners": "learner", "x": "value", "n_inner": "inner", "sift": "grains"}
_HEADER = """# Repeat this run with: timesift run --study study.toml --out OTHER
# Each key is an option of that command. Paths start at this file's folder.
"""


def _load(context: typer.Context, path: Path | None) -> Path | None:
    """Make the file's entries the defaults of the command's options."""
    if path is not None:
        given = _entries(path)
        options = {each.name: each for each in context.command.params}
        of_run = context.find_root().command.commands["run"].params  # type: ignore[attr-defined]
        known = {each.name for each in of_run} - {"study", "scheduler"}
        if context.command.name != "run":  # its results do not go where a run's do
            given.pop("out", None)
        for name in given:
            check_choice(f"key in {path.name}", name, sorted({*known, *_RECORDED}))
        context.default_map = {
            name: _as_option(name, value, options[name].multiple, path.parent)
            for name, value in given.items()
            if name in options
        }
    return path


Study = Annotated[
    Path | None,
    typer.Option(
        help="A TOML file of these options. Those given here win.", is_eager=True, callback=_load
    ),
]


def folds_that_apply(context: typer.Context, folds: int | None) -> int | None:
    """A `--resampling` on the command line takes the place of the file's `folds`."""

    def is_typed(name: str) -> bool:
        source = context.get_parameter_source(name)
        return source is not None and source.name == "COMMANDLINE"

    return None if is_typed("resampling") and not is_typed("folds") else folds


def _entries(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise TimesiftError(f"Cannot read the study {str(path)!r}: {error}") from error
    keys = (key.replace("-", "_") for key in written)
    return {_OTHER_NAMES.get(key, key): value for key, value in zip(keys, written.values())}


def _as_option(name: str, value: Any, is_repeatable: bool, folder: Path) -> str | list[str]:
    """As it would be typed. A table stands for KEY=VALUE pairs."""
    if name in _PATHS or (name == "resampling" and (folder / str(value)).is_file()):
        return os.path.normpath(folder.resolve() / os.path.expanduser(str(value)))
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, own in value.items() for each in _as_list(own)]
    texts = [str(each) for each in _as_list(value)]
    return texts if is_repeatable else ",".join(texts)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def checksums(inputs: Mapping[str, Path | None]) -> dict[str, str]:
    """SHA-256 of each input by its option's name; for a folder, of each file below it."""
    found = {}
    for name, path in inputs.items():
        for file in files_in(path) if path else ():
            assert path is not None
            key = name if file == path else f"{name}/{file.relative_to(path).as_posix()}"
            try:
                with file.open("rb") as content:
                    found[key] = hashlib.file_digest(content, "sha256").hexdigest()
            except OSError as error:
                raise TimesiftError(f"Cannot read {str(file)!r}: {error.strerror}.") from error
    return found


def changed_inputs(study: Path, now: Mapping[str, str], inputs: Mapping[str, Path | None]) -> str:
    """In words; "" if none has changed, or if the study has no checksums."""
    before = _entries(study).get("checksums")
    if not isinstance(before, dict):
        return ""

    def shown(key: str) -> str:
        return path.name if (path := inputs.get(key)) else key

    kinds = {
        "changed": [shown(key) for key in before if now.get(key, before[key]) != before[key]],
        "gone": [shown(key) for key in before if key not in now],
        "new": [shown(key) for key in now if key not in before],
    }
    clauses = [f"{kind}: {listed(names)}" for kind, names in kinds.items() if names]
    lead = f"The inputs have changed since {study.name} was written, so the results may differ"
    return f"{lead} ({'; '.join(clauses)})." if clauses else ""


def warn_of_other_versions(study: Path, now: Mapping[str, str]) -> None:
    before = _entries(study).get("versions")
    before = before if isinstance(before, dict) else {}
    if other := [f"{name} {own}" for name, own in before.items() if now.get(name, own) != own]:
        warn(f"{study.name} was run with {listed(other)}, so last digits may differ here.")


def study_text(
    options: Mapping[str, Any], folder: Path, sums: Mapping[str, str], versions: Mapping[str, str]
) -> str:
    """The file, for `folder`. TOML has no null, so the options that are unset are comments."""

    def entry(value: Any) -> Any:
        if isinstance(value, list) and len(value) == 1:
            return value[0]
        if not isinstance(value, Path):
            return value
        try:
            return Path(os.path.relpath(value.resolve(), folder.resolve())).as_posix()
        except ValueError:  # on another drive
            return value.resolve().as_posix()

    own = {name: value for name, value in options.items() if name not in _OF_THIS_MACHINE}
    unset = [name for name, value in own.items() if value is None or value == []]
    settings = {name: entry(value) for name, value in own.items() if name not in unset}
    records = {"checksums": dict(sums), "versions": dict(versions)}
    notes = "".join(f"# {name} is not set\n" for name in unset)
    return "\n".join([_HEADER, tomli_w.dumps(settings), notes, tomli_w.dumps(records)])
