"""The task kinds. A new one is a subclass of `Kind`, and a line here."""

from typing import NamedTuple


class Entry(NamedTuple):
    location: str
    """By name and not by import, so that a flow can be planned without torch."""
    dstc8: str | None = None
    """The paper's system for the same task."""
    uses_negatives: bool = False


KINDS = {
    "intent": Entry("dialoguebert.models.kinds.intent:Intent"),
    "emotion": Entry("dialoguebert.models.kinds.turn_labels:Emotion"),
    "entities": Entry("dialoguebert.models.kinds.entities:Entities"),
    "response": Entry(
        "dialoguebert.models.kinds.response:Response",
        "dialoguebert.models.kinds.dstc8.cross_encoder:CrossEncoder",
        uses_negatives=True,
    ),
    "outcome": Entry(
        "dialoguebert.models.kinds.outcome:Outcome",
        "dialoguebert.models.kinds.dstc8.hierarchical_lstm:HierarchicalLstm",
    ),
    "threads": Entry(
        "dialoguebert.models.kinds.threads:Threads", "dialoguebert.models.kinds.dstc8.pair_encoder:PairEncoder"
    ),
}
