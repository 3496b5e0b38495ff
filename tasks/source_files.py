"""The user's files, as the work folder knows them: by place and by content."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.config_file import SPLITS
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Sources, digest_of
from dialoguebert.tasks.caching.digests import file_digest
from dialoguebert.tasks.caching.stage import Artifact
from dialoguebert.tasks.reading.reader import readable_sources
from dialoguebert.tasks.reading.sources import LINKS_SUFFIX, Source

Fate = Literal["present", "changed", "removed"]


def content_digest(source: Source, digest: Callable[[Path], str] = file_digest) -> str:
    """Of all that decides how a file is read. An IRC log takes its id from its name, and has links beside it."""

    def of(file: Source) -> str:
        if file.local_path:
            return digest(file.local_path)
        with file.filesystem.open(file.path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    if source.suffix not in (".txt", ".log"):
        return digest_of([of(source), source.suffix])
    links = source.sibling(LINKS_SUFFIX)
    return digest_of([of(source), source.stem, links and of(links)])


def locations(config: Config) -> list[str]:
    labelled = [location for task in config.tasks.values() for split in SPLITS for location in getattr(task, split)]
    return [*config.corpus, *labelled]


def sources_today(config: Config, digest: Callable[[Path], str]) -> Sources:
    """A location that has lost all its files is no fault here."""
    found: Sources = {}
    for location in dict.fromkeys(locations(config)):
        with suppress(UserError):
            sources = readable_sources([location], avoid=config.workdir)
            found |= {source.place: content_digest(source, digest) for source in sources}
    return found


def sources_in(anonymized: Artifact, *folders: str) -> Sources:
    """Those behind some folders of the `anonymize` stage, such as `corpus/`."""
    files = anonymized.counts["files"]
    return {file["place"]: file["digest"] for stem, file in files.items() if stem.startswith(folders)}


def task_sources(anonymized: Artifact, task: str, splits: Iterable[str] = SPLITS) -> Sources:
    return sources_in(anonymized, *(f"tasks/{task}/{split}/" for split in splits))


def fates(sources: Sources, today: Sources) -> dict[str, Fate]:
    """A file that only moved is present."""
    contents = set(today.values())
    return {
        place: "present" if digest in contents else "changed" if place in today else "removed"
        for place, digest in sources.items()
    }
