"""This process's place among the ranks. Outside training it is the only one."""

from typing import Any

import torch
from torch import Tensor, distributed


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def rank_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


class SumOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return SumOverRanks.forward(context, gradients[0])


def sum_over_ranks(values: Tensor) -> Tensor:
    """Gradients flow back to every rank."""
    total: Tensor = SumOverRanks.apply(values) if rank_count() > 1 else values
    return total
