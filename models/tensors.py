"""Moves the packer's arrays to the model's device."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def on_device(array: NDArray[Any], like: Tensor) -> Tensor:
    """Copies from pinned memory, so that the host does not wait for a GPU."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if like.is_cuda else tensor).to(like.device, non_blocking=True)


def rows(values: Tensor, which: NDArray[Any]) -> Tensor:
    return values.index_select(0, on_device(which, values))
