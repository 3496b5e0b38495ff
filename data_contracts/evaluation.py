"""How a model did on labelled dialogues. Scores are percentages."""

from typing import Any

from pydantic import BaseModel

Scores = dict[str, float]
"""By metric, the headline one first."""


class LabelScores(BaseModel, frozen=True):
    label: str
    support: int
    precision: float
    recall: float
    f1: float


class Confusion(BaseModel, frozen=True):
    """For entities, a `gold` of None is a false find, and a `predicted` of None is a miss."""

    gold: str | None
    predicted: str | None
    count: int


class Mistake(BaseModel, frozen=True):
    id: str
    turn: int
    text: str
    span: str | None
    gold: str | None
    predicted: str
    confidence: float


class Evaluation(BaseModel, frozen=True):
    scores: Scores
    intervals: dict[str, tuple[float, float]]
    """At 95%, from resampling the dialogues."""
    baselines: dict[str, Scores]
    """Of simple models that were fitted on the same training data."""
    calibration_error: float | None = None
    """The mean gap between confidence and accuracy, in points."""
    labels: list[LabelScores] = []
    confusions: list[Confusion] = []
    """The commonest first."""
    mistakes: list[Mistake] = []
    """The most confident first. Many of them tend to be wrong labels."""
    unseen_labels: dict[str, int] = {}
    """The true labels that training lacked, and how often each occurs."""
    also_in_train: int | None = None
    """How many of the dialogues the model was trained on."""

    def as_json(self) -> dict[str, Any]:
        """With the scores at the top level."""
        return self.scores | self.model_dump(mode="json", exclude={"scores"})
