"""DialogueBERT: a transformers backbone, with role and turn embeddings and a pooler."""

import shutil
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, BertConfig, GradientCheckpointingLayer

from dialoguebert.data_contracts.config import EncoderConfig, Size
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models import attention
from dialoguebert.models.folders import ADDITIONS, BACKBONE, CONFIG, ModelInfo, read_info
from dialoguebert.models.initialization import look_at_neighbours
from dialoguebert.models.packing import Packed, Packer, batches_by_tokens
from dialoguebert.models.pooling import POOLERS
from dialoguebert.models.tensors import on_device
from dialoguebert.models.tokenized import ROLE_IDS
from dialoguebert.models.tokenizer import DialogueTokenizer

SIZES: dict[Size, tuple[int, int]] = {"tiny": (2, 128), "small": (4, 256), "base": (12, 768)}
TURN_IDS = 64
"""Later turns of a window share the last id."""
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 2048, 65536
TOKEN_TYPES = "embeddings.token_type_embeddings.weight"


class DialogueEncoder(nn.Module):
    def __init__(self, backbone: Any, tokenizer: DialogueTokenizer, info: ModelInfo) -> None:
        super().__init__()
        self.backbone, self.tokenizer, self.info = backbone, tokenizer, info
        self.width: int = backbone.config.hidden_size
        # Zero at first, so that a warm start equals its source. Row 0 stays zero, so that a lone customer turn
        # always reads as it does in plain transformers.
        self.roles = nn.Embedding.from_pretrained(torch.zeros(len(ROLE_IDS), self.width), False, padding_idx=0)
        self.turns = nn.Embedding.from_pretrained(torch.zeros(TURN_IDS, self.width), False, padding_idx=0)
        self.pooler = POOLERS[info.pooling](self.width)
        self.first_position: int = getattr(backbone.embeddings, "padding_idx", -1) + 1  # RoBERTa counts from 2
        self.positions: int = backbone.config.max_position_embeddings - self.first_position
        if getattr(backbone, "pooler", None):
            backbone.pooler.requires_grad_(False)  # unused, and kept only so that `AutoModel` finds every weight
        self.block_sparse = False
        self.layers = [module for module in backbone.modules() if isinstance(module, GradientCheckpointingLayer)]
        self.layer_weights: int = sum(weight.numel() for layer in self.layers for weight in layer.parameters())

    @classmethod
    def create(cls, config: EncoderConfig, tokenizer: DialogueTokenizer, source: Path | None) -> Self:
        """Continues from a checkpoint, ours or the hub's, or else starts from random weights."""
        info = ModelInfo(pooling=config.pooling or "cnn", max_tokens=config.max_tokens)
        if source:
            return cls.load(source, tokenizer, read_info(source) or info, config.dropout)
        layers, width = SIZES[config.size]
        architecture: Any = BertConfig.from_dict(
            {
                "vocab_size": len(tokenizer),
                "num_hidden_layers": layers,
                "hidden_size": width,
                "num_attention_heads": width // 64,
                "intermediate_size": 4 * width,
                "max_position_embeddings": max(512, config.max_tokens),
                "type_vocab_size": 1,
            }
        )
        backbone = AutoModel.from_config(with_dropout(architecture, config.dropout), attn_implementation=attention.NAME)
        look_at_neighbours(backbone)
        return cls(backbone, tokenizer, info)

    @classmethod
    def load(cls, folder: Path, tokenizer: DialogueTokenizer, info: ModelInfo, dropout: float = 0.0) -> Self:
        transformers.logging.disable_progress_bar()
        architecture = with_dropout(AutoConfig.from_pretrained(folder), dropout)
        try:
            backbone = AutoModel.from_pretrained(
                folder,
                config=architecture,
                attn_implementation=attention.NAME,
                dtype=torch.float32,
                use_safetensors=True,
            )
            encoder = cls(backbone, tokenizer, info)
            if hasattr(architecture, "dialoguebert"):
                encoder.additions().load_state_dict(weights_under("encoder.", load_file(folder / ADDITIONS)))
        except SafetensorError, FileNotFoundError:
            raise UserError(f"The weights in {folder} are missing or damaged. Copy the whole folder again.") from None
        return encoder

    def additions(self) -> nn.Module:
        """What we add to the backbone."""
        return nn.ModuleDict({"roles": self.roles, "turns": self.turns, "pooler": self.pooler})

    def save(self, folder: Path, weights: Mapping[str, Tensor], info: ModelInfo) -> None:
        """Writes the weights of a module that holds this encoder as `encoder`.

        The backbone is saved as plain transformers saves it. Where it has token types, the role and turn embeddings
        are folded into them, so `AutoModel` gives our vectors for `token_type_ids = 4 × turn + role`.
        """
        backbone = weights_under("encoder.backbone.", weights)
        architecture = deepcopy(self.backbone.config)
        architecture.update({"dialoguebert": info.model_dump(), "architectures": [type(self.backbone).__name__]})
        if TOKEN_TYPES in backbone:
            structure = weights["encoder.turns.weight"][:, None] + weights["encoder.roles.weight"]
            backbone[TOKEN_TYPES] = backbone[TOKEN_TYPES][0] + structure.flatten(0, 1)
            architecture.type_vocab_size = TURN_IDS * len(ROLE_IDS)
        others = {name: weight for name, weight in weights.items() if not name.startswith("encoder.backbone.")}
        architecture.save_pretrained(folder)
        save_file(backbone, folder / BACKBONE, {"format": "pt"})
        save_file(others, folder / ADDITIONS)
        for name in (BACKBONE, ADDITIONS):
            shutil.copymode(folder / CONFIG, folder / name)  # safetensors lets only the owner read
        self.tokenizer.save(folder)

    def packer(self, max_tokens: int, max_turn_tokens: int | None = None) -> Packer:
        """By default, a turn is clipped only where the backbone runs out of positions."""
        longest = self.positions - 2
        return Packer(self.tokenizer.markers, min(max_tokens, self.positions), min(max_turn_tokens or longest, longest))

    def inference_batches(self, tokens: Ints) -> list[Ints]:
        return batches_by_tokens(tokens, GPU_BATCH_TOKENS if self.roles.weight.is_cuda else CPU_BATCH_TOKENS)

    def forward(self, packed: Packed, extra: Tensor | None = None) -> Tensor:  # [tokens, hidden]
        """`extra` is added to the embeddings."""
        like = self.roles.weight
        # The backbone adds the position embeddings and normalises the sum.
        embeddings = (
            self.backbone.get_input_embeddings()(on_device(packed.input_ids, like))
            + self.roles(on_device(packed.role_ids, like))
            + self.turns(on_device(np.minimum(packed.turn_ids, TURN_IDS - 1), like))
        )
        output = self.backbone(
            inputs_embeds=(embeddings if extra is None else embeddings + extra).unsqueeze(0),
            position_ids=on_device(packed.position_ids + self.first_position, like).unsqueeze(0),
            layout=(attention.block_mask if self.block_sparse else attention.Stacks.of)(packed, like),
        )
        hidden: Tensor = output.last_hidden_state.squeeze(0)
        return hidden

    def pool(self, hidden: Tensor, offsets: Ints, which: Ints | None = None) -> Tensor:  # [spans, hidden]
        """One vector for each span between `offsets`, or for some of them."""
        starts, lengths = offsets[:-1], np.diff(offsets)
        pooled: Tensor = self.pooler(hidden, *((starts, lengths) if which is None else (starts[which], lengths[which])))
        return pooled

    def pool_sequences(self, hidden: Tensor, packed: Packed, which: Ints) -> Tensor:  # [sequences, hidden]
        if packed.causal and self.info.pooling == "cls":  # the very first token has seen one turn only
            return self.pool(hidden, packed.slot_offsets, packed.sequence_slots[which + 1] - 1)
        return self.pool(hidden, packed.sequence_offsets, which)

    def compile_layers(self, *, block_sparse: bool, **options: Any) -> None:
        """Layer by layer, so that one is compiled for all. Block-sparse attention has no dropout, nor CPU gradients."""
        self.block_sparse = block_sparse
        # Each kind of layer compiles for one length and for any, with and without gradients.
        torch._dynamo.config.recompile_limit = 32
        for layer in self.layers:
            layer.compile(**options)

    def activations(self, tokens: float) -> float:
        """At least so many numbers are kept for the backward pass."""
        learning = sum(any(weight.requires_grad for weight in layer.parameters()) for layer in self.layers)
        return tokens * learning * 16 * self.width

    def training_flops(self, packed: Packed) -> float:
        """Of the matrix products in a forward and a backward pass."""
        attended = np.square(np.diff(packed.sequence_offsets)).sum() * len(self.layers)
        return 6.0 * (self.layer_weights * len(packed) + 2 * self.width * int(attended))


def with_dropout(architecture: Any, dropout: float) -> Any:
    names = [name for name, value in architecture.to_dict().items() if "dropout" in name and value is not None]
    architecture.update(dict.fromkeys(names, dropout))
    return architecture


def weights_under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): weight for name, weight in weights.items() if name.startswith(prefix)}
