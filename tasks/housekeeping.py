"""Frees what nothing uses. The caller holds the work folder's lock, so nothing is being written."""

import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import starmap
from pathlib import Path

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.manifest import MANIFEST, Sources
from dialoguebert.tasks.caching.store import CURVES, Store, read_manifest
from dialoguebert.tasks.reporting import REPORT
from dialoguebert.tasks.source_files import Fate, fates
from dialoguebert.tasks.stage_names import STEPS, stage_names
from dialoguebert.tasks.versions import Versions

OUTPUT = re.compile(r"\.?([0-9a-f]{20})(\.lock)?")
"""An output's folder, or what a build of it left. Nothing else is ever removed: a user may keep files here."""
ABLATION = ("ablate", "trial")
SWEPT = (*(step for step in STEPS if step != "tokenizer"), *ABLATION, "parts")
"""A pinned tokenizer stays, since no run could make it again."""
DAY = 86400
REPORT_DAYS = 366


def unused(store: Store, config: Config, days: float, today: Sources | None) -> list[Path]:
    """What the store was not asked for, and is neither the latest of its stage nor used within so many days.

    An output that holds data of a deleted file is given no such time.
    """
    kept = store.wanted | set(latest_outputs(store, config))
    entries = dict(entry for name in SWEPT for entry in outputs_under(store.root / name))
    for curves, _ in outputs_under(store.root / CURVES):
        entries[curves] = store.root / curves.relative_to(store.root / CURVES)
    spare = {path: output for path, output in entries.items() if output not in kept}
    purged = set() if today is None else with_deleted_data(set(spare.values()), today)

    def has_expired(path: Path, output: Path) -> bool:
        age = time.time() - (output if output.exists() else path).stat().st_mtime
        return not days or age >= DAY * (max(days, REPORT_DAYS) if output.parent == store.home(REPORT) else days)

    found = [path for path, output in spare.items() if output in purged or has_expired(path, output)]
    surplus = [path for versions in Versions.of_all_tasks(store) for path in versions.surplus(config.keep.models)]
    return sorted(found) + surplus


def latest_outputs(store: Store, config: Config) -> Iterator[Path]:
    ablated = [path.parent for name in ABLATION for path in (store.root / name).rglob("latest.json")]
    for name in [*stage_names(config), *(":".join(home.relative_to(store.root).parts) for home in ablated)]:
        if latest := store.latest(name):
            yield store.home(name) / latest.recipe.key
            yield from (store.root / part for part in latest.parts)


def outputs_under(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each entry, and the output that it belongs to."""
    for entry in folder.iterdir() if folder.is_dir() else ():
        if named := OUTPUT.fullmatch(entry.name):
            yield entry, folder / named[1]
        elif not entry.is_symlink():
            yield from outputs_under(entry)


def with_deleted_data(outputs: Iterable[Path], today: Sources) -> set[Path]:
    """Parts and unfinished builds do not say what they hold, so they go along with any output that does."""
    sources = {output: found.sources if (found := read_manifest(output / MANIFEST)) else {} for output in outputs}

    def is_deleted(place: str, fate: Fate) -> bool:
        return fate == "removed" and not Path(place).exists()  # and not just left out of today's config

    holding = {output for output, own in sources.items() if any(starmap(is_deleted, fates(own, today).items()))}
    return holding and holding | {output for output, own in sources.items() if not own}


def tidy_up(store: Store, config: Config, today: Sources | None) -> None:
    """After a run. A folder's time of change stands for its last use."""
    for folder in filter(Path.exists, store.wanted):
        os.utime(folder)
    remove(unused(store, config, config.keep.days, today))


def remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def bytes_freed(paths: Iterable[Path]) -> int:
    """A file that is linked from elsewhere frees nothing."""
    stats = [file.lstat() for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    links = Counter(stat.st_ino for stat in stats)
    return sum({stat.st_ino: stat.st_size for stat in stats if links[stat.st_ino] == stat.st_nlink}.values())
