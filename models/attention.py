"""Attention over a packed row, plugged into any transformers backbone.

Every other layer works token by token, on the row as it is. Here alone, sequences are kept from seeing each other, at
a cost that follows their own lengths: by stacking those of similar length, or, when compiled for a GPU, by a
block-sparse mask over the whole row.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812
from torch.nn.attention.flex_attention import BlockMask, flex_attention
from transformers import AttentionInterface

from dialoguebert.data_contracts.ragged import ranges
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import on_device

NAME = "dialoguebert_packed"
CPU_WIDTH_STEP, GPU_WIDTH_STEP = 16, 64
"""The widths of stacks are multiples of this: a GPU would rather pad than launch more kernels."""
BLOCK = 128


@dataclass(frozen=True)
class Stacks:
    masks: list[Tensor]  # each [sequences, 1, 1 or width, width], true where a query may see a key
    tokens: Tensor  # [cells], the token in each cell of the stacks
    cells: Tensor  # [tokens], the cell of each token

    @classmethod
    def of(cls, packed: Packed, like: Tensor) -> Self:
        starts, lengths = packed.sequence_offsets[:-1], np.diff(packed.sequence_offsets)
        step = GPU_WIDTH_STEP if like.is_cuda else CPU_WIDTH_STEP
        widths = -(-lengths // step) * step
        _, ends = packed.visible
        masks, tokens, cells, used = [], [], np.empty(len(packed), np.int64), 0
        for width in np.unique(widths).tolist():
            members = np.flatnonzero(widths == width)
            start, length = starts[members], lengths[members]
            grid = start[:, None] + np.minimum(np.arange(width), length[:, None] - 1)  # padding repeats the last token
            seen = ends[grid] - start[:, None] if packed.causal else length[:, None]
            masks.append(torch.arange(width, device=like.device) < on_device(seen, like)[:, None, :, None])
            tokens.append(grid.ravel())
            cells[ranges(start, length)] = ranges(used + width * np.arange(len(members)), length)
            used += grid.size
        return cls(masks, on_device(np.concatenate(tokens), like), on_device(cells, like))

    # Never compiled: the number of stacks changes with every batch.
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def attend(self, inputs: list[Tensor], scale: float | None, dropout: float, window: int | None) -> Tensor:
        _, heads, _, size = inputs[0].shape
        # Stacks are split and joined flat, since joining pieces that are not contiguous is many times slower.
        sizes = [mask.shape[0] * mask.shape[-1] * heads * size for mask in self.masks]
        stacked = [x.squeeze(0).transpose(0, 1).index_select(0, self.tokens).flatten().split(sizes) for x in inputs]
        outputs = []
        for mask, *stack in zip(self.masks, *stacked, strict=True):
            width = mask.shape[-1]
            if window and window < width:
                place = torch.arange(width, device=mask.device)
                mask = mask & ((place[:, None] - place).abs() < window)
            query, key, value = (x.view(-1, width, heads, size).transpose(1, 2) for x in stack)
            outputs.append(attend(query, key, value, mask, dropout, scale).transpose(1, 2).flatten())
        with torch.autocast("cpu", enabled=False):  # it would join them in fp32
            return torch.cat(outputs).view(-1, heads, size).index_select(0, self.cells).unsqueeze(0)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float, scale: float | None) -> Tensor:
    if query.is_cuda or value.dtype == torch.float32:
        return F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scale)
    # In bf16, a CPU's fused kernel takes two to eight times as long as these plain products.
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    hidden = torch.where(mask, 0, -torch.inf).to(scores.dtype)
    return F.dropout(scores.add_(hidden).softmax(dim=-1), dropout) @ value


def block_mask(packed: Packed, like: Tensor) -> BlockMask:
    """A token sees one run of tokens, so a block of them sees one run of blocks: no dense mask is ever made."""
    blocks = -(-len(packed) // BLOCK)
    firsts, ends = (np.pad(edge, (0, -len(packed) % BLOCK), "edge").astype(np.int32) for edge in packed.visible)
    low, high = firsts[::BLOCK] // BLOCK, -(-ends[BLOCK - 1 :: BLOCK] // BLOCK)
    indexes = (on_device(low, like)[:, None] + torch.arange(blocks, dtype=torch.int32, device=like.device)) % blocks
    first, end = on_device(firsts, like), on_device(ends, like)
    return BlockMask.from_kv_blocks(
        on_device(high - low, like)[None, None],
        indexes[None, None],
        BLOCK_SIZE=BLOCK,
        mask_mod=lambda _row, _head, query, key: (key >= first[query]) & (key < end[query]),
        seq_lengths=(len(packed), len(packed)),
    )


def packed_attention(
    module: nn.Module,
    query: Tensor,  # [1, heads, tokens, head size], as are key and value
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    layout: Stacks | BlockMask,
    scaling: float | None = None,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:  # [1, tokens, heads, head size]
    if isinstance(layout, Stacks):
        return layout.attend([query, key, value], scaling, dropout, sliding_window), None

    def within_window(score: Tensor, _row: Tensor, _head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return torch.where((query - key).abs() < sliding_window, score, -torch.inf) if sliding_window else score

    return flex_attention(query, key, value, within_window, layout, scaling).transpose(1, 2), None


AttentionInterface.register(NAME, packed_attention)
