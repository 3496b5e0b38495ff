"""Content hashes of files, remembered so that a rerun need not read what has not been touched."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dialoguebert.tasks.caching.atomic import replace_file

SETTLED_NANOSECONDS = 2_000_000_000
"""A file written again within one tick of the clock looks untouched, so young files are not remembered."""


class Known(NamedTuple):
    digest: str
    ctime: int
    """Unlike mtime, it cannot be set back by `cp -p` or `rsync`."""
    links: int
    """A new or removed hard link moves ctime too, and must not cost a reading of the whole corpus."""


class Digests:
    def __init__(self, memo: Path) -> None:
        self.memo = memo
        self.stored: dict[str, Known] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self.stored = {file: Known(*known) for file, known in json.loads(memo.read_bytes()).items()}
        self.met: dict[str, Known] = {}

    def of(self, path: Path) -> str:
        stat = path.stat()
        file = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns}"
        known = self.met.get(file) or self.stored.get(file)
        if known and (known.ctime == stat.st_ctime_ns or known.links != stat.st_nlink):
            digest, settled = known.digest, True
        else:
            settled, digest = time.time_ns() - stat.st_ctime_ns > SETTLED_NANOSECONDS, file_digest(path)
        if settled:
            self.met[file] = Known(digest, stat.st_ctime_ns, stat.st_nlink)
        return digest

    def match(self, folder: Path, files: Mapping[str, str]) -> bool:
        try:
            return all(self.of(folder / name) == digest for name, digest in files.items())
        except FileNotFoundError:
            return False

    def save(self, *, forget_unmet: bool = False) -> None:
        known = self.met if forget_unmet else self.stored | self.met
        if known != self.stored:
            with suppress(OSError):  # it only saves time
                replace_file(self.memo, json.dumps(known))
            self.stored = dict(known)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
