"""From token vectors to one vector for each span: a whole sequence, or one turn."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.config import Pooling
from dialoguebert.data_contracts.ragged import Ints, offsets_of, owners, ranges
from dialoguebert.models.tensors import on_device, rows

KERNELS = (5, 7, 9, 11, 15, 20)
WIDEST = max(KERNELS)
BEFORE, AFTER = (WIDEST - 1) // 2, WIDEST // 2
"""How far the widest kernel reaches from its centre."""


class ConvolutionPooler(nn.Module):
    """DialogueBERT's pooler (section 2.2): six depthwise convolutions, then the maximum over time and kernel.

    A maximum passes gradient to its winner alone. So the convolutions run without autograd, and only the winning
    window of each span and channel is computed again with it.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        # Near moving averages at first, which keep what a pretrained backbone knows.
        taps = [torch.normal(1 / size, 0.2 / size, (size, width)) for size in KERNELS]
        self.taps = nn.Parameter(torch.cat(taps))  # [sum of kernel sizes, hidden]
        self.bias = nn.Parameter(torch.zeros(len(KERNELS), width))

    def forward(self, hidden: Tensor, starts: Ints, lengths: Ints) -> Tensor:  # [tokens, hidden] → [spans, hidden]
        offsets = offsets_of(lengths)
        span = owners(offsets)
        centres = np.arange(offsets[-1]) + AFTER * (span + 1)  # zeros between spans keep a kernel from crossing
        stream = hidden.new_zeros(offsets[-1] + AFTER * (len(lengths) + 1), hidden.shape[1])
        centre = on_device(centres, hidden)
        stream.index_copy_(0, centre, rows(hidden, ranges(starts, lengths)))
        bags = on_device(offsets[:-1], hidden)

        with torch.no_grad():
            best = self.convolve(stream).index_select(0, centre).float()
            token = torch.arange(len(best), device=best.device)
            peaks = F.embedding_bag(token, best, bags, mode="max")
        if torch.is_grad_enabled():
            winning = (best == rows(peaks, span)) * centre.float()[:, None]
            winners = F.embedding_bag(token, winning, bags, mode="max").long().clamp(min=AFTER)
            peaks = self.convolve_at(stream, winners)
        # A maximum is biased upwards in every channel, which would make all vectors look alike.
        return F.layer_norm(peaks, peaks.shape[1:])

    def convolve(self, stream: Tensor) -> Tensor:
        """The maximum over kernels at every place."""
        image = stream[None, None].permute(0, 3, 1, 2)  # [1, hidden, 1, places]; channels last is the fast layout
        best = None
        for taps, bias in zip(self.taps.split(KERNELS), self.bias, strict=True):
            size, width = taps.shape
            output = F.conv2d(image, taps.T[:, None, None], bias, padding=(0, size // 2), groups=width)
            output = output[0, :, 0, -len(stream) :].T
            best = output if best is None else torch.maximum(best, output, out=best)
        assert best is not None
        return best

    def convolve_at(self, stream: Tensor, centres: Tensor) -> Tensor:  # centres and result: [spans, hidden]
        reach = torch.arange(-BEFORE, AFTER + 1, device=stream.device)
        windows = stream.gather(0, (centres[:, None] + reach[:, None]).flatten(0, 1)).unflatten(0, (-1, WIDEST))
        outputs = [
            (windows.narrow(1, BEFORE - (len(taps) - 1) // 2, len(taps)) * taps).sum(1)
            for taps in self.taps.split(KERNELS)
        ]
        return (torch.stack(outputs, 1) + self.bias).max(1).values


class FirstTokenPooler(nn.Module):
    def forward(self, hidden: Tensor, starts: Ints, lengths: Ints) -> Tensor:
        return rows(hidden, starts)


class MeanPooler(nn.Module):
    def forward(self, hidden: Tensor, starts: Ints, lengths: Ints) -> Tensor:
        tokens, bags = on_device(ranges(starts, lengths), hidden), on_device(offsets_of(lengths)[:-1], hidden)
        return F.embedding_bag(tokens, hidden, bags, mode="mean")


POOLERS: dict[Pooling, Callable[[int], nn.Module]] = {
    "cnn": ConvolutionPooler,
    "cls": lambda _: FirstTokenPooler(),
    "mean": lambda _: MeanPooler(),
}
