"""The head that predicts tokens, shared by the objectives that hide them."""

from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.folders import ADDITIONS, BACKBONE
from dialoguebert.models.objectives.draft import NONE
from dialoguebert.models.tensors import rows

ALIGNMENT = 64
"""A GPU multiplies far faster when sizes are multiples of this."""
NAMES = ("dense.weight", "dense.bias", "norm.weight", "norm.bias", "bias")
PREFIXES = (  # of the dense layer, the norm and the output bias
    ("vocabulary.dense", "vocabulary.norm", "vocabulary"),
    ("cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions"),  # BERT
    ("lm_head.dense", "lm_head.layer_norm", "lm_head"),  # RoBERTa
    ("vocab_transform", "vocab_layer_norm", "vocab_projector"),  # DistilBERT
    ("head.dense", "head.norm", "decoder"),  # ModernBERT
)


class VocabularyHead(nn.Module):
    """BERT's: a dense layer and a norm, then the token embeddings as the output matrix.

    It scores only the tokens that the corpus is known to use. In a hub model's vocabulary the others can be most, and
    scoring them would do nothing but push their embeddings away from what the model had learned.
    """

    def __init__(self, width: int, token_counts: Ints) -> None:
        super().__init__()
        size = (int(np.count_nonzero(token_counts)) // ALIGNMENT + 1) * ALIGNMENT
        self.known = np.sort(np.argsort(-token_counts, kind="stable")[:size])
        self.classes = np.full(len(token_counts), NONE)
        self.classes[self.known] = np.arange(len(self.known))
        self.dense, self.norm = nn.Linear(width, width), nn.LayerNorm(width)
        nn.init.zeros_(self.dense.bias)
        # Starting from how common each token is spares the first steps from learning just that.
        self.bias = nn.Parameter(torch.tensor(np.log((token_counts + 0.1) / (token_counts + 0.1).sum())).float())

    def classes_of(self, targets: Ints) -> tuple[Ints, Ints]:
        """The positions whose target is a known token, and its place among those."""
        positions = np.flatnonzero((targets != NONE) & (self.classes[targets] != NONE))
        return positions, self.classes[targets[positions]]

    def forward(self, hidden: Tensor, embeddings: Tensor) -> Tensor:  # [positions, hidden] → [positions, known tokens]
        return F.linear(self.norm(F.gelu(self.dense(hidden))), embeddings, rows(self.bias, self.known))

    def continue_from(self, folder: Path) -> None:
        """Takes the checkpoint's own head, if it has one."""
        with safe_open(folder / (ADDITIONS if (folder / ADDITIONS).exists() else BACKBONE), "pt") as file:
            keys = file.keys()
            # The oldest BERT checkpoints call a norm's weights gamma and beta.
            stored = {key.replace(".gamma", ".weight").replace(".beta", ".bias"): key for key in keys}
            for dense, norm, output in PREFIXES:
                theirs = (f"{dense}.weight", f"{dense}.bias", f"{norm}.weight", f"{norm}.bias", f"{output}.bias")
                found = {ours: stored[key] for ours, key in zip(NAMES, theirs, strict=True) if key in stored}
                self.load_state_dict({ours: file.get_tensor(key) for ours, key in found.items()}, strict=False)
