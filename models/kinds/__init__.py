"""The task kinds. A new one is a subclass of `Kind`, and a line here."""

from typing import NamedTuple


class Entry(NamedTuple):
    location: str
    """By name and not by import, so that a flow can be planned without torch."""
    uses_negatives: bool = False


KINDS = {
    "intent": Entry("dialoguebert.models.kinds.intent:Intent"),
    "emotion": Entry("dialoguebert.models.kinds.turn_labels:Emotion"),
    "entities": Entry("dialoguebert.models.kinds.entities:Entities"),
    "response": Entry("dialoguebert.models.kinds.response:Response", uses_negatives=True),
}
