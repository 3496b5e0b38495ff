"""Several fine-tunings of one task as one model, for every kind alike."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

TIE_BREAK = 1e-3


def blend(logits: Sequence[Tensor], *, by_vote: bool) -> Tensor:  # each [items, classes]
    """Logits whose softmax is the members' mean probability, or their share of the votes, on their mean scale."""
    members = torch.stack(list(logits))
    blended = members.log_softmax(dim=2).logsumexp(dim=0) - math.log(len(members))
    if by_vote:
        votes = torch.zeros_like(members).scatter_(2, members.argmax(dim=2, keepdim=True), 1.0).mean(dim=0)
        blended = torch.logaddexp(votes.log(), blended + math.log(TIE_BREAK))
    return blended + members.logsumexp(dim=2, keepdim=True).mean(dim=0)


def mean_weights(members: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {
        name: torch.stack([each[name] for each in members]).mean(dim=0) if weight.is_floating_point() else weight
        for name, weight in members[0].items()
    }
