"""Turn raw chat logs into models that understand conversations."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dialoguebert.models.model import Model

__all__ = ["load"]


def load(folder: str | PathLike[str], device: str | None = None, *, abstain: float = 0.0) -> Model:
    """Opens a saved model, on the GPU if there is one.

    With `abstain=0.02`, an intent model answers `out_of_scope` for turns that are stranger to it than 98% of dev.

    >>> dialoguebert.load("intent-model").predict([{"id": "1", "turns": [{"text": "Where is my parcel?"}]}])
    """
    # torch takes seconds to import, and neither `--help` nor a mistyped folder should wait for it.
    from dialoguebert.models.folders import saved_model
    from dialoguebert.models.startup import importing

    with importing():
        folder = saved_model(folder)
        from dialoguebert.models.model import Model

        return Model.load(folder, device, abstain=abstain)
