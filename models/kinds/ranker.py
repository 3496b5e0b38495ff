"""What the `response` systems share: each scores candidates one by one, and a threshold says when none is right."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import flags, flatten, with_column
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Floats, Ints, owners
from dialoguebert.models.calibration import best_threshold, choice_weights
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.contexts import contexts
from dialoguebert.models.kinds.kind import Kind
from dialoguebert.models.kinds.negatives import Negatives, ReplyBank
from dialoguebert.models.kinds.replies import as_questions, has_candidates, next_replies, reply_pool
from dialoguebert.models.lexical import bags, rarities
from dialoguebert.models.metrics import NOTHING, Choices, Rankings
from dialoguebert.models.packing import batches_by_tokens
from dialoguebert.models.tokenized import AGENT, CUSTOMER, Tokenized

CANDIDATES_AT_ONCE = 20_000


class Ranker(Kind):
    latest_turns: ClassVar[int]
    """How many turns a speaker's view of a group chat keeps beside those from and to them."""

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.rarity = nn.Buffer(torch.ones(len(encoder.tokenizer)))

    @classmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        if not next_replies(train).is_valid().true_count or len(reply_pool(train)) < 2:
            raise UserError(
                "The training data needs at least two different replies: agent turns, or `candidates` with an `answer`."
            )
        return config.model_dump(include={"speaker_filter", "switch"}) | {"threshold": None, "weights": [1.0]}

    @abstractmethod
    def candidate_logits(self, text: Tokenized, last: Ints, replies: Tokenized, which: Ints) -> Tensor:
        """For reply `which[n]` after turn `last[n]`: [candidates, 1] scores, or [candidates, 2] for wrong and right."""

    def prime(self, train: pa.Table, config: FinetuneConfig) -> None:
        replies = self.as_replies(reply_pool(train))
        self.rarity.copy_(torch.from_numpy(rarities(replies.tokens, replies.turn_offsets, len(self.rarity))))

    def as_replies(self, texts: pa.Array) -> Tokenized:
        roles = np.full(len(texts), AGENT if self.settings["switch"] else CUSTOMER)
        return Tokenized(*self.encoder.tokenizer.encode(texts), roles, np.arange(len(texts) + 1))

    def contexts(self, dialogues: pa.Table, after: Ints, speakers: pa.Array) -> tuple[Tokenized, Ints]:
        latest = self.latest_turns if self.settings["speaker_filter"] else None
        return contexts(dialogues, self.encoder.tokenizer, after, speakers, latest)

    def lessons(self, dialogues: pa.Table, negatives: Negatives | None) -> tuple[Tokenized, Ints, ReplyBank]:
        """The text of the contexts, the last turn of each, and the replies that follow them."""
        following = next_replies(dialogues)
        after = np.flatnonzero(flags(following.is_valid()))
        replies = following.take(after)
        bank = ReplyBank(replies.field("text"), negatives, self.as_replies)
        return *self.contexts(dialogues, after, replies.field("speaker")), bank

    def posed(self, dialogues: pa.Table) -> tuple[Tokenized, Ints, Tokenized, Ints]:
        """The arguments of `candidate_logits`, with each distinct context and reply in them once."""
        candidates, offsets = flatten(dialogues["candidates"])
        rows, speakers = owners(offsets), candidates.field("speaker")
        keys = rows * len(rows) + speakers.dictionary_encode("encode").indices.to_numpy()
        _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
        ends = flatten(dialogues["turns"])[1][1:]
        text, last = self.contexts(dialogues, ends[rows[firsts]] - 1, speakers.take(firsts))
        texts = candidates.field("text").dictionary_encode()
        return text, last[copies], self.as_replies(texts.dictionary), texts.indices.to_numpy().astype(np.int64)

    def questions(self, dialogues: pa.Table) -> pa.Table:
        return as_questions(dialogues)

    def predict(self, dialogues: pa.Table) -> pa.Table:
        weights = self.settings["weights"]
        scores = self.all_evidence(dialogues)[:, : len(weights)] @ weights
        return answered(dialogues, scores, self.settings["threshold"])

    def all_evidence(self, dialogues: pa.Table) -> Floats:
        if len(bare := np.flatnonzero(~has_candidates(dialogues))):
            raise UserError(f"A response model ranks a dialogue's `candidates`, and {len(bare)} dialogues have none.")
        runs = batches_by_tokens(np.diff(flatten(dialogues["candidates"])[1]), CANDIDATES_AT_ONCE)
        return np.concatenate([self.evidence(dialogues.slice(run[0], len(run))) for run in runs])

    @torch.no_grad()
    def evidence(self, dialogues: pa.Table) -> Floats:  # [candidates, sorts]
        """What a score is the weighted sum of. The network's own score comes first."""
        posed = self.posed(dialogues)
        logits = self.together(lambda member: member.candidate_logits(*posed)).cpu().double().numpy()
        return np.asarray(logits[:, -1] - logits[:, :-1].sum(axis=1))[:, None]

    def calibrate(self, dev: pa.Table) -> pa.Table:
        """Weighs the evidence, and learns when to answer "none of these" if dev has such questions."""
        answers, evidence = np.asarray(dev["answer"].fill_null(-1)), self.all_evidence(dev)
        _, offsets = flatten(dev["candidates"])
        self.settings["weights"] = choice_weights(evidence, offsets, answers).tolist()
        scores = evidence @ self.settings["weights"]
        choices, tops = best_candidates(scores, offsets)
        self.settings["threshold"] = best_threshold(tops, right=choices == answers, unanswerable=answers < 0)
        return answered(dev, scores, self.settings["threshold"])

    def baselines(self, dialogues: pa.Table, folder: Path) -> dict[str, pa.Table]:
        """The TF-IDF cosine between a candidate and its context."""
        text, last, replies, which = self.posed(dialogues)
        rarity = self.rarity.cpu().numpy()
        context = bags(text.tokens, text.turn_offsets[text.dialogue_offsets], rarity)[text.turn_dialogues[last]]
        scores = (context * bags(replies.tokens, replies.turn_offsets, rarity)[which]).sum(axis=1)
        return {"tf-idf": answered(dialogues, scores, None)}

    def choices(self, gold: pa.Table, predicted: pa.Table) -> Choices:
        truth, guess = (np.asarray(table["answer"].fill_null(NOTHING)) for table in (gold, predicted))
        scores, offsets = flatten(predicted["scores"])
        lead = scores.to_numpy() - best_candidates(scores.to_numpy(), offsets)[1][owners(offsets)]
        last_turns, chance = np.diff(flatten(gold["turns"])[1]) - 1, 1 / np.bincount(owners(offsets), np.exp(lead))
        return Choices("candidates", np.arange(len(gold)), last_turns, truth, guess, chance)

    def compare(self, gold: pa.Table, predicted: pa.Table) -> Rankings | None:
        truth, guess = (np.asarray(table["answer"].fill_null(-1)) for table in (gold, predicted))
        scores, offsets = flatten(predicted["scores"])
        return Rankings.of(scores.to_numpy(), offsets, truth, guess) if (truth >= 0).any() else None


def answered(dialogues: pa.Table, scores: Floats, threshold: float | None) -> pa.Table:
    _, offsets = flatten(dialogues["candidates"])
    choices, tops = best_candidates(scores, offsets)
    scored = with_column(dialogues, "scores", pa.ListArray.from_arrays(offsets, scores))
    return with_column(scored, "answer", pa.array(choices, mask=None if threshold is None else tops < threshold))


def best_candidates(scores: Floats, offsets: Ints) -> tuple[Ints, Floats]:
    """Each dialogue's first best candidate, and its score."""
    best = np.lexsort((-scores, owners(offsets)))[offsets[:-1]]
    return best - offsets[:-1], scores[best]
