"""Initial weights for training from scratch, which let attention find a token's neighbours from the first step.

With BERT's usual random start, masked-token loss lingers near the unigram level until the position
embeddings and attention have found each other. Here positions start as sinusoids in channels of their own, and some
heads start by looking a fixed distance left or right. Everything remains trainable, and the model is still a BERT.
"""

import math
from typing import Any

import torch

FREQUENCIES = 16
CHANNELS = 2 * FREQUENCIES
TOKEN_SCALE, POSITION_SCALE = 0.06, 0.12


@torch.no_grad()
def look_at_neighbours(bert: Any) -> None:
    frequencies = math.pi / 2 * 64 ** (-torch.arange(FREQUENCIES) / FREQUENCIES)
    tokens, positions = bert.embeddings.word_embeddings.weight, bert.embeddings.position_embeddings.weight
    tokens.normal_(std=TOKEN_SCALE)[:, :CHANNELS] *= 0.2
    angles = torch.arange(len(positions))[:, None] * frequencies
    positions.zero_()[:, :CHANNELS] = POSITION_SCALE * torch.cat([angles.sin(), angles.cos()], dim=1)
    bert.embeddings.token_type_embeddings.weight.zero_()

    for depth, layer in enumerate(bert.encoder.layer[:2]):
        attention, sharpness = layer.attention.self, 1.0 if depth else 1.6
        for head in range(max(2, attention.num_attention_heads // 2)):
            distance = (-1) ** head * (1 + depth + head // 2)
            cos, sin = (frequencies * distance).cos().diag(), (frequencies * distance).sin().diag()
            # Rotating a position's sinusoids gives those of the position that far away.
            rotation = torch.cat([torch.cat([cos, sin], dim=1), torch.cat([-sin, cos], dim=1)])
            rows = slice(head * attention.attention_head_size, head * attention.attention_head_size + CHANNELS)
            attention.query.weight[rows, :CHANNELS] += sharpness * rotation
            attention.key.weight[rows, :CHANNELS] += sharpness * torch.eye(CHANNELS)
