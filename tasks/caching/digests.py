"""Content hashes of files, remembered so that a rerun need not read what has not been touched."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path

SETTLED_NANOSECONDS = 2_000_000_000
"""A file written again within one tick of the clock looks untouched, so young files are not remembered."""


class Digests:
    def __init__(self, memo: Path) -> None:
        self.memo = memo
        self.known: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            self.known = json.loads(memo.read_bytes())
        self.changed = False

    def of(self, path: Path) -> str:
        stat = path.stat()
        # Unlike mtime, ctime cannot be set back by `cp -p` or `rsync`.
        signature = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        if (known := self.known.get(str(path))) and known[0] == signature:
            return known[1]
        settled = time.time_ns() - stat.st_ctime_ns > SETTLED_NANOSECONDS
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if settled:
            self.known[str(path)], self.changed = [signature, digest], True
        return digest

    def save(self) -> None:
        if self.changed:
            partial = self.memo.with_suffix(f".{os.getpid()}")
            with suppress(OSError):  # it only saves time
                partial.write_text(
                    json.dumps({path: known for path, known in self.known.items() if Path(path).exists()})
                )
                partial.replace(self.memo)
            self.changed = False
