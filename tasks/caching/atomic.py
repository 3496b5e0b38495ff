"""Changes to the work folder that a reader sees whole or not at all."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def replace_file(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def point(link: Path, target: Path) -> None:
    """The link is relative, so the work folder can move."""
    partial = link.with_name(f".{link.name}.partial")
    link.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    partial.symlink_to(os.path.relpath(target, link.parent))
    if link.is_dir() and not link.is_symlink():  # a copy of the work folder followed the link
        shutil.rmtree(link)
    partial.replace(link)


def flush(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
