"""What the `threads` systems share: each turn chooses its parent among itself and the `reach` turns before it."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import flatten, with_turn_fields
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, owners, places
from dialoguebert.models.calibration import Calibration
from dialoguebert.models.kinds.kind import Kind
from dialoguebert.models.metrics import Choices, Comparison
from dialoguebert.models.tensors import on_device
from dialoguebert.models.training.program import Term

IMPOSSIBLE = -1e4


class Linker(Kind):
    threads_first: ClassVar[bool] = False

    @classmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        if not parents(train, config.reach)[:, 1:].any():
            raise UserError(
                "The training data has no turn whose `reply_to` names an earlier turn within `reach`. "
                "If messages name their parent by id, set `read.columns.message_id` and `read.columns.parent_id`."
            )
        return config.model_dump(include={"reach", "structure"}) | {"calibration": {}}

    @property
    def reach(self) -> int:
        return int(self.settings["reach"])

    @abstractmethod
    def link_logits(self, dialogues: pa.Table) -> Tensor:  # [turns, reach + 1], by how far back the parent lies
        ...

    def notes(self, train: pa.Table) -> dict[str, Any]:
        labelled = len(np.unique(links_of(train)[0]))
        return {"parents_out_of_reach": labelled - int(parents(train, self.reach).any(axis=1).sum())}

    @torch.no_grad()
    def predict(self, dialogues: pa.Table) -> pa.Table:
        return self.decode(dialogues, self.together(lambda member: member.link_logits(dialogues)))

    @torch.no_grad()
    def calibrate(self, dev: pa.Table) -> pa.Table:
        logits, true = self.together(lambda member: member.link_logits(dev)), parents(dev, self.reach)
        if len(turns := np.unique(links_of(dev)[0])):
            distance, chance = self.choose(logits)
            self.settings["calibration"] = {"links": list(Calibration.fit(chance[turns], true[turns, distance[turns]]))}
        return self.decode(dev, logits)

    def decode(self, dialogues: pa.Table, logits: Tensor) -> pa.Table:
        distance, chance = self.choose(logits)
        return with_turn_fields(linked(dialogues, distance), confidence=pa.array(self.confidence(chance, "links")))

    def choose(self, logits: Tensor) -> tuple[Ints, Floats]:
        """How far back each turn's parent lies, and the probability of that."""
        chances = logits.softmax(dim=1).numpy()
        distances = in_likeliest_threads(chances) if self.threads_first else chances.argmax(axis=1)
        return distances, chances[np.arange(len(chances)), distances].astype(np.float64)

    def baselines(self, dialogues: pa.Table, folder: Path) -> dict[str, pa.Table]:
        """Each message answers the one before it, and system lines stand alone."""
        turns, offsets = flatten(dialogues["turns"])
        spoken = np.flatnonzero(turns.field("role").fill_null("").to_numpy(zero_copy_only=False) != "system")
        distances = np.zeros(len(turns), np.int64)
        distances[spoken[1:]] = np.diff(spoken)
        return {"previous": linked(dialogues, distances * (distances <= places(offsets)))}

    def choices(self, gold: pa.Table, predicted: pa.Table) -> Choices:
        (child, parent), (turns, offsets) = links_of(gold), flatten(predicted["turns"])
        ours, dialogue = links_of(predicted)[1][child], owners(offsets)[child]
        missed = np.flatnonzero(~np.isin(child, child[ours == parent]) & (np.diff(child, prepend=-1) > 0))
        turn, true, picked = ((each - offsets[dialogue])[missed] for each in (child, parent, ours))
        return Choices(
            "turns", dialogue[missed], turn, true, picked, turns.field("confidence").to_numpy()[child[missed]]
        )

    def compare(self, gold: pa.Table, predicted: pa.Table) -> Comparison | None:
        from dialoguebert.models.thread_metrics import Threading  # SciPy is slow to import

        true, ours = links_of(gold), links_of(predicted)
        if not true.size:
            return None
        return Threading.of(true, ours[:, np.isin(ours[0], true[0])], flatten(gold["turns"])[1])


def links_of(dialogues: pa.Table) -> Ints:  # [2, links]
    """Each turn that has a parent, and that parent, counted over all dialogues."""
    turns, offsets = flatten(dialogues["turns"])
    given, link_offsets = flatten(turns.field("reply_to"))
    children = owners(link_offsets)
    return np.stack([children, offsets[owners(offsets)[children]] + given.to_numpy()])


def parents(dialogues: pa.Table, reach: int) -> Flags:  # [turns, reach + 1]
    child, parent = links_of(dialogues)
    near = child - parent <= reach
    true = np.zeros((flatten(dialogues["turns"])[1][-1], reach + 1), np.bool_)
    true[child[near], (child - parent)[near]] = True
    return true


def in_likeliest_threads(chances: NDArray[np.float32]) -> Ints:
    """Each turn's best parent within its likeliest thread: several doubtful parents can make one sure thread."""
    distances, roots = np.zeros(len(chances), np.int64), np.arange(len(chances))
    for turn, own in enumerate(chances):
        threads = roots[turn::-1][: len(own)]
        totals = (threads[:, None] == threads) @ own[: len(threads)]
        distances[turn] = (own[: len(threads)] * (threads == threads[totals.argmax()])).argmax()
        roots[turn] = threads[distances[turn]]
    return distances


def linked(dialogues: pa.Table, distances: Ints) -> pa.Table:
    """Fills in `reply_to`, and numbers each dialogue's threads from 0 in the order that they start."""
    _, offsets = flatten(dialogues["turns"])
    roots = np.arange(len(distances)) - distances
    while (roots != (further := roots[roots])).any():
        roots = further
    started = np.cumsum(distances == 0)
    reply_to = pa.ListArray.from_arrays(np.arange(len(roots) + 1), places(offsets) - distances)
    threads = started[roots] - started[offsets[:-1]][owners(offsets)]
    return with_turn_fields(dialogues, reply_to=reply_to, thread=pa.array(threads))


def link_term(logits: Tensor, true: Flags, weight: float = 1.0) -> Term:
    """A turn with several parents earns the sum of their probabilities."""
    right, logits = on_device(true, logits), logits.float()
    loss = (logits.logsumexp(dim=1) - logits.masked_fill(~right, IMPOSSIBLE).logsumexp(dim=1)).sum()
    return Term(loss, right.gather(1, logits.argmax(dim=1, keepdim=True)).sum(), len(true), weight)
