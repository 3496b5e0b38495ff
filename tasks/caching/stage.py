"""A stage: what its output depends on, and how to build it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dialoguebert.data_contracts.manifest import Counts, Manifest, Recipe, digest_of
from dialoguebert.tasks.caching.code_version import code_version

Progress = Callable[[float, float, str], None]
"""Takes how much is done, out of how much, and a short note."""

library_version = cache(version)


@dataclass(frozen=True)
class Build:
    out: Path
    """An empty folder, which becomes the output if the build returns."""
    scratch: Path
    """Survives a failed attempt, for the next to resume from."""
    progress: Progress = lambda done, total, note: None
    curves: Path | None = None
    """For a TensorBoard run, which can be watched while the output is not there yet."""


@dataclass(frozen=True)
class Stage:
    name: str
    build: Callable[[Build], Counts]
    inputs: Mapping[str, str]
    """A digest of each input's content. The names only explain a rerun, so moving an input changes nothing."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    modules: Sequence[str] = ()
    """Our code that it runs in another process. The module of `build`, and what that imports, count already."""
    in_parts: bool = False
    """Whether it only gathers parts, whose counts are then reported."""

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe(
            inputs=dict(self.inputs),
            settings=dict(self.settings),
            code=code_version([self.build.__module__, *self.modules]),
            libraries={name: library_version(name) for name in self.libraries},
        )


@dataclass(frozen=True)
class Artifact:
    """A stage's finished output."""

    folder: Path
    manifest: Manifest

    def names(self, pattern: str = "*") -> list[str]:
        return sorted(name for name in self.manifest.files if Path(name).match(pattern))

    def paths(self, pattern: str) -> list[Path]:
        return [self.folder / name for name in self.names(pattern)]

    def digest(self, *patterns: str) -> str:
        """Of the content of some files, so that what depends on them is spared when they are rebuilt the same."""
        return digest_of([[self.manifest.files[name] for name in self.names(each)] for each in patterns or ["*"]])
