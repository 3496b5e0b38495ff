"""One vector for each dialogue."""

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch.nn import functional as F  # noqa: N812

from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.tensors import on_device


@torch.no_grad()
def embed(encoder: DialogueEncoder, dialogues: pa.Table) -> NDArray[np.float32]:  # [dialogues, hidden]
    """The pooled vector of each window, read as the encoder was trained to; their mean by tokens; then unit length."""
    tokenized, packer = encoder.tokenizer.tokenize(dialogues), encoder.packer(encoder.info.max_tokens)
    windows = packer.cover(tokenized, np.ones(len(tokenized.roles), np.bool_))
    sums = encoder.roles.weight.new_zeros(len(tokenized), encoder.width)
    for which in encoder.inference_batches(windows.tokens):
        packed, _, _ = packer.pack_windows(tokenized, windows[which], causal=encoder.info.causal)
        vectors = encoder.pool_sequences(encoder(packed), packed, np.arange(len(which)))
        owners = on_device(tokenized.turn_dialogues[windows.first[which]], sums)
        sums.index_add_(0, owners, vectors * on_device(windows.tokens[which], sums)[:, None])
    return F.normalize(sums, dim=1).cpu().numpy()
