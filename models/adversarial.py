"""Adversarial training (Miyato et al., 2017): learning from embeddings that are nudged the way that hurts most."""

from collections.abc import Callable

import torch
from torch import Tensor

from dialoguebert.data_contracts.ragged import owners
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import on_device


def worst_nudge(encoder: DialogueEncoder, packed: Packed, loss_with: Callable[[Tensor], Tensor]) -> Tensor:
    """The steepest way up the loss, `[tokens, hidden]`, and in each sequence as long as a token's embedding."""
    nudge = encoder.roles.weight.new_zeros(len(packed), encoder.width, requires_grad=True)
    (slope,) = torch.autograd.grad(loss_with(nudge), nudge)
    sequences = on_device(owners(packed.sequence_offsets), slope)
    squares = slope.new_zeros(len(packed.sequence_slots) - 1).index_add_(0, sequences, slope.square().sum(dim=1))
    embeddings = encoder.backbone.get_input_embeddings()(on_device(packed.input_ids, slope)).detach()
    length: Tensor = embeddings.norm(dim=1).mean()  # a new encoder's are far shorter than a trained one's
    return length * slope * squares.clamp(min=torch.finfo(slope.dtype).tiny).rsqrt()[sequences, None]
