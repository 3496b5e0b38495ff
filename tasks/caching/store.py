"""The work folder: each output lies under the key of its recipe, and is whole or absent.

STAGE/KEY/            an output, with its manifest
STAGE/latest.json     the manifest last used, which explains the next rerun
STAGE/.KEY/           a build in progress, or what a failed one left to resume from
parts/STAGE/KEY/      the output for one source file or shard
tensorboard/STAGE/KEY/  the curves of a training
"""

import errno
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

from filelock import FileLock

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import MANIFEST, Counts, Manifest
from dialoguebert.tasks.caching.atomic import flush, replace_file
from dialoguebert.tasks.caching.digests import Digests
from dialoguebert.tasks.caching.stage import Artifact, Build, Progress, Stage, hard_link

LATEST, CURVES = "latest.json", "tensorboard"
ITEMS_SHOWN = 3
FULL_DISK = 1 << 20


class Store:
    def __init__(self, root: Path, link: Callable[[Path, Path], None] = hard_link) -> None:
        self.root, self.link = root, link
        self.digests = Digests(root / "digests.json")
        self.wanted: set[Path] = set()
        """The outputs that were asked for, whether they exist or not."""

    def home(self, name: str) -> Path:
        return self.root.joinpath(*name.split(":"))

    def folder(self, stage: Stage) -> Path:
        self.wanted.add(folder := self.home(stage.name) / stage.recipe.key)
        return folder

    def find(self, stage: Stage) -> Artifact | None:
        return self.open(self.folder(stage))

    def open(self, folder: Path) -> Artifact | None:
        """An output, if every file of it is as it was written."""
        manifest = read_manifest(folder / MANIFEST)
        return Artifact(folder, manifest) if manifest and self.digests.match(folder, manifest.files) else None

    def latest(self, name: str) -> Manifest | None:
        return read_manifest(self.home(name) / LATEST)

    def why(self, stage: Stage) -> str:
        """Why `find` found nothing."""
        folder = self.folder(stage)
        latest = read_manifest(folder.parent / LATEST)
        if folder.exists():
            return "its output was damaged"
        if not latest:
            return "it has no output yet"
        if latest.recipe.key == stage.recipe.key:
            return "its output was missing"
        return listed(stage.recipe.changes_since(latest.recipe)) or "its inputs were reordered"

    def make(self, stage: Stage, progress: Progress, *, force: bool = False) -> tuple[Artifact, bool]:
        """The output, and whether this call built it. A second process waits here, and then finds the output."""
        folder = self.folder(stage)
        pending = folder.with_name(f".{folder.name}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{pending}.lock"):
            if not force and (found := self.find(stage)):
                return found, False
            curves = self.root / CURVES / folder.relative_to(self.root)
            build = Build(pending / "out", pending / "scratch", progress, curves, self.link)
            for stale in (build.out, pending / "old"):
                shutil.rmtree(stale, ignore_errors=True)
            build.out.mkdir(parents=True)
            build.scratch.mkdir(exist_ok=True)
            started = perf_counter()
            try:
                seal(stage, build, stage.build(build), perf_counter() - started, self.digests)
            except BaseException as error:
                is_full = shutil.disk_usage(self.root).free < FULL_DISK
                shutil.rmtree(build.out, ignore_errors=True)  # on a full disk, this is the room to try again
                if is_full and isinstance(error, Exception):  # each library has its own way to say so
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root)) from error
                raise
            if folder.exists():
                folder.rename(pending / "old")
            build.out.rename(folder)
            shutil.rmtree(pending)
        return Artifact(folder, Manifest.read(folder / MANIFEST)), True

    def note_latest(self, stage: Stage, artifact: Artifact, parts: Sequence[Artifact]) -> None:
        """With today's names of the inputs, which may have moved since the output was built."""
        folders = sorted(str(part.folder).removeprefix(f"{self.root}/") for part in parts)
        manifest = artifact.manifest.model_copy(update={"recipe": stage.recipe, "parts": folders})
        if self.latest(stage.name) != manifest:
            replace_file(artifact.folder.parent / LATEST, manifest.model_dump_json())


def listed(items: Sequence[str]) -> str:
    more = len(items) - ITEMS_SHOWN
    return ", ".join(items[:ITEMS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def seal(stage: Stage, build: Build, counts: Counts, seconds: float, digests: Digests) -> None:
    paths = sorted(path for path in build.out.rglob("*") if path.is_file())
    Manifest(
        stage=stage.name,
        recipe=stage.recipe,
        files={str(path).removeprefix(f"{build.out}/"): digests.of(path) for path in paths},
        counts=counts,
        seconds=round(seconds, 2),
        sources=stage.sources,
        ancestors=stage.ancestors,
    ).write(build.out)
    flush([*paths, build.out / MANIFEST])


def read_manifest(path: Path) -> Manifest | None:
    try:
        return Manifest.read(path)
    except UserError:
        raise
    except FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError:
        return None
