"""Attention over a packed row, plugged into any transformers backbone.

Every other layer works token by token, on the row as it is. Here alone, sequences of similar length are stacked into
blocks, so that the cost follows the sum of their squared lengths and no sequence can see another.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812
from transformers import AttentionInterface

from dialoguebert.data_contracts.ragged import ranges
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import on_device

NAME = "dialoguebert_packed"
CPU_WIDTH_STEP, GPU_WIDTH_STEP = 16, 64
"""Block widths are multiples of this: a GPU would rather pad than launch more kernels."""


@dataclass(frozen=True)
class Blocks:
    masks: list[Tensor]  # each [sequences, 1, 1 or width, width], true where a query may see a key
    tokens: Tensor  # [cells], the token in each cell of the blocks
    cells: Tensor  # [tokens], the cell of each token

    @classmethod
    def of(cls, packed: Packed, like: Tensor) -> Self:
        starts, lengths = packed.sequence_offsets[:-1], np.diff(packed.sequence_offsets)
        step = GPU_WIDTH_STEP if like.is_cuda else CPU_WIDTH_STEP
        widths = -(-lengths // step) * step
        turn_ids = packed.turn_ids
        masks, tokens, cells, used = [], [], np.empty(len(packed), np.int64), 0
        for width in np.unique(widths):
            members = np.flatnonzero(widths == width)
            start, length = starts[members], lengths[members]
            grid = start[:, None] + np.minimum(np.arange(width), length[:, None] - 1)  # padding repeats the last token
            mask = on_device(np.arange(width) < length[:, None], like)[:, None, None, :]
            if packed.causal:
                turn = on_device(turn_ids[grid], like)
                mask = mask & (turn[:, None, None, :] <= turn[:, None, :, None])
            masks.append(mask)
            tokens.append(grid.ravel())
            cells[ranges(start, length)] = ranges(used + width * np.arange(len(members)), length)
            used += grid.size
        return cls(masks, on_device(np.concatenate(tokens), like), on_device(cells, like))


def packed_attention(
    module: nn.Module,
    query: Tensor,  # [1, heads, tokens, head size], as are key and value
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    blocks: Blocks,
    scaling: float | None = None,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    sizes = [mask.shape[0] * mask.shape[-1] for mask in blocks.masks]
    stacked = [x.squeeze(0).transpose(0, 1).index_select(0, blocks.tokens).split(sizes) for x in (query, key, value)]
    outputs = []
    for mask, *inputs in zip(blocks.masks, *stacked, strict=True):
        width = mask.shape[-1]
        if sliding_window and sliding_window < width:
            place = torch.arange(width, device=mask.device)
            mask = mask & ((place[:, None] - place).abs() < sliding_window)
        q, k, v = (x.unflatten(0, (-1, width)).transpose(1, 2) for x in inputs)
        output = F.scaled_dot_product_attention(q, k, v, mask, dropout, scale=scaling)
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs).index_select(0, blocks.cells).unsqueeze(0), None  # [1, tokens, heads, head size]


AttentionInterface.register(NAME, packed_attention)
