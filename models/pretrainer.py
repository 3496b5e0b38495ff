"""The module that is pretrained: a weighted mix of objectives, on one pass of the encoder over each dialogue."""

import pkgutil

import numpy as np
from torch import nn

from dialoguebert.data_contracts.config import PretrainConfig
from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.objectives.draft import NONE, Batch, Draft, Share
from dialoguebert.models.objectives.objective import Encoded, Objective, TokenObjective
from dialoguebert.models.objectives.vocabulary import VocabularyHead
from dialoguebert.models.training.program import Term


class Pretrainer(nn.Module):
    def __init__(self, encoder: DialogueEncoder, settings: PretrainConfig, max_tokens: int, token_counts: Ints) -> None:
        super().__init__()
        self.encoder, self.weights, self.causal = encoder, settings.objectives, not settings.look_ahead
        half = min(max_tokens, encoder.positions) // 2 - 2  # so that any two turns fit together
        self.packer = encoder.packer(max_tokens, min(settings.max_turn_tokens or half, half))
        self.objectives: list[Objective] = [
            pkgutil.resolve_name(location)(name, encoder.width, encoder.tokenizer)
            for name, location in OBJECTIVES.items()
            if self.weights.get(name)
        ]
        self.heads = nn.ModuleDict({objective.name: objective for objective in self.objectives})
        self.vocabulary = VocabularyHead(encoder.width, token_counts)
        # DeepSpeed expects a gradient for every weight that can have one.
        on_tokens = [isinstance(objective, TokenObjective) for objective in self.objectives]
        self.encoder.pooler.requires_grad_(not all(on_tokens))
        self.vocabulary.requires_grad_(any(on_tokens))

    def corrupt(self, share: Share) -> Batch:
        cut = max(objective.cut(causal=self.causal) for objective in self.objectives)
        corruptions = [objective.name for objective in self.objectives if objective.corrupts]
        draft = Draft(share, self.packer, cut, corruptions, causal=self.causal)
        for objective in self.objectives:
            objective.arrange(draft)
        batch = draft.pack()
        for objective in self.objectives:
            objective.mask(batch)
        return batch

    def forward(self, batch: Batch) -> dict[str, Term]:
        encoded = Encoded(batch, self.encoder(batch.packed), self.encoder, self.vocabulary)
        return {each.name: each(encoded)._replace(weight=self.weights[each.name]) for each in self.objectives}

    def training_flops(self, batch: Batch) -> float:
        """Of the encoder and the vocabulary head. The other heads cost next to nothing."""
        targets = sum(int(np.count_nonzero(each != NONE)) for each in batch.token_targets.values())
        head = self.encoder.width * (self.encoder.width + len(self.vocabulary.known))
        return self.encoder.training_flops(batch.packed) + 6.0 * targets * head
