"""From a YAML file and `KEY=VALUE` overrides to a typed config."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from dialoguebert.data_contracts.config import Config, TaskConfig
from dialoguebert.data_contracts.errors import UserError

SPLITS = ("train", "dev", "test")
TASK_FILES = frozenset({*SPLITS, "paraphrases", "word_vectors"})


class UniqueKeyLoader(yaml.SafeLoader):
    """YAML lets a repeated key replace the first in silence, which would lose settings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_config(path: Path | None = None, overrides: Iterable[str] = ()) -> Config:
    """The file's settings under the overrides, with relative paths taken from the file's folder."""
    try:
        settings = parse(path.read_bytes(), path) if path else None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. `dialoguebert init` writes a config.") from None
    settings = {} if settings is None else settings
    if not isinstance(settings, dict):
        raise UserError(f"{path} must hold `key: value` settings. `dialoguebert init` writes an example.")
    for override in overrides:
        apply_override(settings, override)
    return anchored(validated(settings, path), path.absolute().parent if path else Path.cwd())


def parse(source: str | bytes, place: object) -> Any:
    try:
        return yaml.load(source, UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{place}{line}: not valid YAML ({error.problem}).") from None
    except yaml.YAMLError:
        raise UserError(f"{place} is not UTF-8 text. Save it as UTF-8.") from None


def apply_override(settings: dict[str, Any], override: str) -> None:
    dotted, equals, value = override.partition("=")
    if not equals:
        raise UserError(f"`--set {override}` must look like `--set pretrain.steps=100`.")
    *sections, key = dotted.strip().split(".")
    for section in sections:
        if not isinstance(settings.get(section), dict):
            settings[section] = {}
        settings = settings[section]
    settings[key] = parse(value, f"--set {dotted}")


def validated(settings: Mapping[str, Any], place: object = None) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
            for problem in error.errors()
        ]
        raise UserError(f"In {place or 'the settings'}, " + "\n".join(problems)) from None


def locate(location: str, folder: Path) -> str:
    return location if "://" in location else os.path.normpath(folder / Path(location).expanduser())


def locate_encoder(name: str, folder: Path) -> str:
    """A folder if there is one by that name; else the name is the hub's."""
    return locate(name, folder) if name[0] in ".~" or Path(locate(name, folder)).is_dir() else name


def anchored(config: Config, folder: Path) -> Config:
    def located(locations: list[str]) -> list[str]:
        return [locate(location, folder) for location in locations]

    def path(given: Path | None) -> Path | None:
        return given and Path(locate(str(given), folder))

    def files(task: TaskConfig) -> dict[str, Any]:
        side_files = {"paraphrases": path(task.paraphrases), "word_vectors": [*map(path, task.word_vectors)]}
        return {split: located(getattr(task, split)) for split in SPLITS} | side_files

    tasks = {name: task.model_copy(update=files(task)) for name, task in config.tasks.items()}
    source = config.encoder.source
    encoder = config.encoder.model_copy(update={"source": locate_encoder(source, folder) if source else None})
    pretrain = config.pretrain.model_copy(update={"hostfile": path(config.pretrain.hostfile)})
    sections = {"tasks": tasks, "encoder": encoder, "pretrain": pretrain}
    return config.model_copy(update={"workdir": path(config.workdir), "corpus": located(config.corpus), **sections})
