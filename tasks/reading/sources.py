"""Finds the files behind a path, folder, glob or URL, and opens them."""

import io
import logging
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from dataclasses import dataclass
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO, Any

import chardet
import fsspec
from fsspec.implementations.local import LocalFileSystem

from dialoguebert.data_contracts.errors import UserError

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
ENCODING_SAMPLE = 8 << 20
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
LINKS_SUFFIX = ".annotation.txt"
NOTES = re.compile(r"(dataset_info|dataset_dict|state|manifest)\.json|(?i:(readme|licen[cs]e|notice)(\.(md|txt))?)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    name: str
    """For people to read. It never holds a URL's credentials or query."""
    filesystem: Any
    path: str

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePosixPath(self.name).suffix.lower())

    @property
    def plain_name(self) -> PurePosixPath:
        name = PurePosixPath(PurePosixPath(self.name).name)
        return name.with_suffix("") if self.compression else name

    @property
    def suffix(self) -> str:
        return self.plain_name.suffix.lower()

    @property
    def stem(self) -> str:
        """The name without its endings, which an IRC log shares with its link file."""
        return self.plain_name.stem.removesuffix(".ascii").removesuffix(".raw").removesuffix(".tok")

    @property
    def local_path(self) -> Path | None:
        return Path(self.path) if isinstance(self.filesystem, LocalFileSystem) else None

    @property
    def place(self) -> str:
        """A name that holds wherever a command is started."""
        return self.path if self.local_path else self.name

    def sibling(self, suffix: str) -> Source | None:
        path = f"{self.path.rpartition('/')[0]}/{self.stem}{suffix}"
        name = self.name.removesuffix(PurePosixPath(self.path).name) + self.stem + suffix
        return Source(name, self.filesystem, path) if self.filesystem.exists(path) else None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.filesystem.open(self.path, "rb", compression=self.compression) as file:
                yield file
        except PermissionError:
            raise UserError(f"{self.name} cannot be read: permission denied.") from None
        except (EOFError, zlib.error, LZMAError, ZstdError, OSError) as error:
            if self.compression and getattr(error, "errno", None) is None:
                raise UserError(
                    f"{self.name} is cut short, or is not {self.compression} data. Copy it again."
                ) from None
            raise

    @contextmanager
    def open_text(self, encoding: str | None, newline: str | None = None) -> Iterator[IO[str]]:
        with self.open() as file:
            encoding = encoding or encoding_of(file.read(ENCODING_SAMPLE))
        with self.open() as file:
            try:
                yield io.TextIOWrapper(file, encoding, newline=newline)
            except UnicodeError:
                raise UserError(
                    f"{self.name} is not all {encoding} text. Set `read.encoding`, such as cp1252 or gb18030, "
                    "or save the file as UTF-8."
                ) from None


def encoding_of(sample: bytes) -> str:
    """Plain ASCII reads alike in all of them and only dilutes the evidence, so the detector gets the other words."""

    def telling(pieces: Iterable[bytes]) -> bytes:
        return b" ".join(piece for piece in pieces if not piece.isascii() or 0 in piece)[: 1 << 18]

    words = telling(telling(sample.split(b"\n")).replace(b",", b" ").split())
    return chardet.detect(words, include_encodings=ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"


def find_sources(locations: Iterable[str], suffixes: Collection[str], avoid: Path | None = None) -> list[Source]:
    """Every file once. Folders are searched for the known suffixes, but not below `avoid`."""
    found: dict[str, Source] = {}
    for location in locations:
        try:
            filesystem, root = fsspec.core.url_to_fs(location)
        except (ImportError, ValueError) as error:
            raise UserError(f"Cannot open {location.partition('://')[0]}:// addresses: {error}") from None
        if filesystem.isfile(root):
            sources = [source_at(filesystem, root)]
        else:
            matches = [root] if filesystem.isdir(root) else filesystem.glob(root) if has_wildcard(root) else []
            listed = [
                source_at(filesystem, path)
                for match in sorted(matches)
                for path in sorted(filesystem.find(match))
                if not is_clutter(path.removeprefix(match.rpartition("/")[0] if path == match else match))
                and not (avoid and Path(path).is_relative_to(avoid) and not Path(match).is_relative_to(avoid))
            ]
            sources = [source for source in listed if source.suffix in suffixes and not is_companion(source)]
            for source in listed:
                if source.suffix not in suffixes:
                    log.warning("%s is not a format that can be read, and is left out.", source.name)
        if not sources:
            problem = "holds no file that can be read" if filesystem.isdir(root) else "matches no file"
            raise UserError(f"{source_at(filesystem, root).name} {problem}. Check the path.")
        found |= {filesystem.unstrip_protocol(source.path): source for source in sources}
    return list(found.values())


def source_at(filesystem: Any, path: str) -> Source:
    if isinstance(filesystem, LocalFileSystem):
        return Source(os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path, filesystem, path)
    protocol, _, rest = filesystem.unstrip_protocol(path).partition("://")
    host, slash, rest = rest.partition("?")[0].partition("/")
    return Source(f"{protocol}://{host.rpartition('@')[2]}{slash}{rest}", filesystem, path)


def has_wildcard(path: str) -> bool:
    return any(character in path for character in "*?[")


def is_clutter(path: str) -> bool:
    """Hidden files, Excel's lock files, and the notes that come with a data set."""
    parts = PurePosixPath(path).parts
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
    return hidden or bool(NOTES.fullmatch(parts[-1]))


def is_companion(source: Source) -> bool:
    """An IRC log's links, its gold clusters, or a second spelling of the log."""
    name = source.plain_name.name
    if name.endswith((".raw.txt", ".tok.txt")):
        return source.sibling(".ascii.txt") is not None
    return name.endswith((LINKS_SUFFIX, ".clusters.txt", ".graphs.txt"))
