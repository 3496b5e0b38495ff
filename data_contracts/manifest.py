"""The record that a stage leaves beside its output: what it was made from, and what it holds."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from dialoguebert.data_contracts.errors import require_format

FORMAT = 1
MANIFEST = "manifest.json"

Counts = dict[str, Any]
Sources = dict[str, str]
"""The digest of each source file, by its path or URL."""


def now() -> datetime:
    return datetime.now(UTC)


def digest_of(value: Any) -> str:
    """A hash of any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Recipe(BaseModel, frozen=True):
    """Everything that decides a stage's output."""

    inputs: dict[str, str]
    """A digest of each input's content, by a name that is only for people to read."""
    settings: dict[str, Any]
    code: str
    libraries: dict[str, str]

    @property
    def key(self) -> str:
        return digest_of([list(self.inputs.values()), self.settings, self.code, self.libraries])[:20]

    def changes_since(self, earlier: Self) -> list[str]:
        """Why this recipe gives another output than an earlier one, in words."""
        changes = [
            f"{name} {'changed' if name in earlier.inputs else 'is new'}"
            for name, digest in self.inputs.items()
            if earlier.inputs.get(name) != digest and (name in earlier.inputs or digest not in earlier.inputs.values())
        ]
        changes += [
            f"{name} is gone"
            for name, digest in earlier.inputs.items()
            if name not in self.inputs and digest not in self.inputs.values()
        ]
        for today, before in ((self.settings, earlier.settings), (self.libraries, earlier.libraries)):
            changes += [f"{name} changed" for name in today | before if today.get(name) != before.get(name)]
        return changes + ["the code changed"] * (self.code != earlier.code)


class Origin(BaseModel, frozen=True):
    """One step in a model's lineage. It is a copy, so it outlasts the output that it describes."""

    stage: str
    key: str
    made: datetime
    sources: Sources


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    stage: str
    recipe: Recipe
    files: dict[str, str]
    """The SHA-256 of each file, by its path within the folder."""
    counts: Counts
    seconds: float
    made: datetime = Field(default_factory=now)
    sources: Sources = {}
    ancestors: list[Origin] = []
    """The trained outputs that it started from, the nearest first."""
    parts: list[str] = []
    """The folders, within the work folder, of the parts that it last used."""

    @property
    def lineage(self) -> list[Origin]:
        return [Origin(stage=self.stage, key=self.recipe.key, made=self.made, sources=self.sources), *self.ancestors]

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = json.loads(path.read_bytes())
        require_format(stored["format"], FORMAT, path)
        return cls.model_validate(stored)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=1), encoding="utf-8")
