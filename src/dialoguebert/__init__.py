"""Turn raw chat logs into models that understand conversations."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dialoguebert.models.model import Model

__all__ = ["load"]


def load(folder: str | PathLike[str], device: str | None = None) -> "Model":
    """Opens a saved model, on the GPU if there is one.

    >>> dialoguebert.load("intent-model").predict([{"id": "1", "turns": [{"text": "Where is my parcel?"}]}])
    """
    from dialoguebert.models.model import Model  # torch takes seconds to import, and `--help` must not wait for it

    return Model.load(folder, device)
