"""Replies from a large bank of past answers: the nearest by their vectors, and then the best of those."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import torch
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.dialogue import flatten, make_turns, with_column
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import owners, places
from dialoguebert.models.kinds.kind import Kind
from dialoguebert.models.kinds.response import Response

RETRIEVED = 50
DIALOGUES_AT_ONCE = 256


class Suggester:
    @torch.no_grad()
    def __init__(self, kind: Kind, replies: Iterable[str], count: int) -> None:
        if not isinstance(kind, Response):
            raise UserError("Only a `response` model of the default system can suggest replies.")
        if isinstance(replies, str) or not len(texts := pa.array(list(replies), pa.string()).drop_null().unique()):
            raise UserError("The bank holds no replies. Give a list of texts, or dialogues with agent turns.")
        if count < 1:
            raise UserError("`count` must be at least 1.")
        self.kind, self.texts, self.count = kind, texts, count
        self.vectors = torch.cat([F.normalize(each.vectors) for each in kind.encode_replies(kind.as_replies(texts))])

    def __call__(self, dialogues: pa.Table) -> pa.Table:
        """The dialogues with suggestions as their `candidates`, the best first."""
        starts = range(0, len(dialogues), DIALOGUES_AT_ONCE)
        ranked = pa.concat_tables(
            self.kind.predict(self.retrieve(dialogues.slice(n, DIALOGUES_AT_ONCE))) for n in starts
        )
        (candidates, offsets), scores = flatten(ranked["candidates"]), flatten(ranked["scores"])[0]
        best = np.lexsort((-scores.to_numpy(), owners(offsets)))[places(offsets) < self.count]
        offsets = np.linspace(0, len(best), len(ranked) + 1, dtype=np.int64)
        for name, values in (("candidates", candidates), ("scores", scores)):
            ranked = with_column(ranked, name, pa.ListArray.from_arrays(offsets, values.take(best)))
        unanswered = np.asarray(ranked["answer"].is_null())
        return with_column(ranked, "answer", pa.array(np.zeros(len(ranked), np.int32), mask=unanswered))

    @torch.no_grad()
    def retrieve(self, dialogues: pa.Table) -> pa.Table:
        after = flatten(dialogues["turns"])[1][1:] - 1
        contexts = self.kind.encode_contexts(*self.kind.contexts(dialogues, after, pa.nulls(len(after), pa.string())))
        expected = self.kind.expected(torch.stack([context.vectors[-1] for context, _ in contexts]))
        size = min(max(RETRIEVED, self.count), len(self.texts))
        nearest = (expected @ self.vectors.T).topk(size).indices.cpu().numpy()
        candidates = make_turns({"text": self.texts.take(nearest.ravel())})
        return with_column(
            dialogues, "candidates", pa.ListArray.from_arrays(size * np.arange(len(after) + 1), candidates)
        )
