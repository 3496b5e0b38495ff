"""A stage: what its output depends on, and how to build it."""

import fnmatch
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from dialoguebert.data_contracts.manifest import Counts, Manifest, Origin, Recipe, Sources, digest_of
from dialoguebert.tasks.caching.code_version import code_version

Progress = Callable[[float, float, str], None]
"""Takes how much is done, out of how much, and a short note."""

library_version = cache(version)


class UnsettledError(Exception):
    """A part's input changed while it was read, so the part is left for the next run."""


def hard_link(source: Path, target: Path) -> None:
    """Puts a file in a second folder, without a second copy where the file system allows."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


@dataclass(frozen=True)
class Build:
    out: Path
    """An empty folder, which becomes the output if the build returns."""
    scratch: Path
    """Survives a failed attempt, for the next to resume from."""
    progress: Progress = lambda done, total, note: None
    curves: Path | None = None
    """For a TensorBoard run, which can be watched while the output is not there yet."""
    link: Callable[[Path, Path], None] = hard_link


class Conclusion(NamedTuple):
    counts: Counts
    """What holds today, over the counts that the output was stored with."""
    change: str = ""
    """What it did to the work folder, or would do."""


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
    _: KW_ONLY
    pinned: bool = False
    """Whether its output outlasts new versions of the code."""
    in_parts: bool = False
    """Whether it only gathers parts, whose counts are then reported."""
    size: int = 0
    """The bytes that a part reads."""
    sources: Sources = field(default_factory=dict)
    """The files whose data the output holds, or has learned."""
    parents: Sequence[Artifact] = ()
    """The trained outputs that it starts from."""
    conclude: Callable[[Artifact], Conclusion] = lambda artifact: Conclusion({})
    """Runs on the output, also when that is cached."""

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe(
            inputs=dict(self.inputs),
            settings=dict(self.settings),
            code="" if self.pinned else code_version(self.build.__module__, *self.modules),
            libraries={name: library_version(name) for name in self.libraries},
        )

    @property
    def ancestors(self) -> list[Origin]:
        """A shared one comes after all that descend from it."""
        origins = [origin for parent in self.parents for origin in parent.manifest.lineage]
        return [*{(each.key, each.made): each for each in reversed(origins)}.values()][::-1]


@dataclass(frozen=True)
class Artifact:
    """A stage's finished output."""

    folder: Path
    manifest: Manifest

    def names(self, pattern: str = "*") -> list[str]:
        """`*` matches slashes too."""
        return sorted(fnmatch.filter(self.manifest.files, pattern))

    @property
    def counts(self) -> Counts:
        return self.manifest.counts

    def paths(self, pattern: str) -> list[Path]:
        return [self.folder / name for name in self.names(pattern)]

    def digest(self, *patterns: str) -> str:
        """Of the content of some files, so that what depends on them is spared when they are rebuilt the same."""
        return digest_of([[self.manifest.files[name] for name in self.names(each)] for each in patterns or ["*"]])
