"""Turn raw chat logs into models that understand conversations."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dialoguebert.models.model import Model

__all__ = ["load"]


def load(folder: str | PathLike[str], device: str | None = None, *, abstain: float = 0.0) -> "Model":
    """Opens a saved model, on the GPU if there is one.

    With `abstain=0.02`, an intent model answers `out_of_scope` for turns that are stranger to it than 98% of dev.

    >>> dialoguebert.load("intent-model").predict([{"id": "1", "turns": [{"text": "Where is my parcel?"}]}])
    """
    from dialoguebert.models.model import Model  # torch takes seconds to import, and `--help` must not wait for it

    return Model.load(folder, device, abstain=abstain)
