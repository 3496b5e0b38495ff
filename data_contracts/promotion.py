"""The record in the folder of a promoted model."""

import json
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from dialoguebert.data_contracts.errors import require_format
from dialoguebert.data_contracts.evaluation import Scores
from dialoguebert.data_contracts.manifest import Origin, now

FORMAT = 1
PROMOTION = "promotion.json"


class Promotion(BaseModel, frozen=True):
    format: int = FORMAT
    version: int
    replaced: int | None
    """The version that was current before it."""
    promoted: datetime = Field(default_factory=now)
    kind: str
    digest: str
    files: dict[str, str]
    dev: Scores
    """On the dev data of that day."""
    lineage: list[Origin]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            stored = json.loads((folder / PROMOTION).read_bytes())
        except FileNotFoundError, ValueError:
            return None
        require_format(stored.get("format"), FORMAT, folder)
        return cls.model_validate(stored)
