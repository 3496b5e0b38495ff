"""Adversarial training (Miyato et al., 2017): learning from embeddings that are nudged the way that hurts most."""

from collections.abc import Callable

import torch
from torch import Tensor

from dialoguebert.data_contracts.ragged import owners
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import on_device
from dialoguebert.models.training.program import Term


def clean_and_nudged(term: Callable[[Tensor], Term], encoder: DialogueEncoder, packed: Packed, share: float) -> Term:
    """The mean of both losses. Each sequence is nudged by `share` of the length of a token's embedding."""
    zero = encoder.roles.weight.new_zeros(len(packed), encoder.width, requires_grad=True)
    clean = term(zero)
    (slope,) = torch.autograd.grad(clean.loss, zero, retain_graph=True)
    embeddings = encoder.backbone.get_input_embeddings()(on_device(packed.input_ids, slope)).detach()
    length = share * embeddings.norm(dim=1).mean()  # a new encoder's are far shorter than a trained one's
    nudged = term(length * unit_in_each_sequence(slope, packed))
    return clean._replace(loss=(clean.loss + nudged.loss) / 2)


def unit_in_each_sequence(vectors: Tensor, packed: Packed) -> Tensor:  # [tokens, hidden]
    sequences = on_device(owners(packed.sequence_offsets), vectors)
    squares = vectors.new_zeros(len(packed.sequence_slots) - 1).index_add_(0, sequences, vectors.square().sum(dim=1))
    return vectors * squares.clamp(min=torch.finfo(vectors.dtype).tiny).rsqrt()[sequences, None]
