"""The optimisers, in plain torch so that they run on a CPU too."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from dialoguebert.models.training.ranks import rank, rank_count, sum_over_ranks

BETAS, EPSILON = (0.9, 0.98), 1e-6
MOMENTUM = 0.95

Groups = list[dict[str, Any]]


def adamw(groups: Groups) -> torch.optim.Optimizer:
    return torch.optim.AdamW(groups, betas=BETAS, eps=EPSILON, fused=True)


class Lamb(torch.optim.Optimizer):
    """LAMB (You et al., 2020): Adam's update, scaled for each matrix to the size of its weights."""

    def __init__(self, groups: Groups) -> None:
        super().__init__(groups, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            group["step"] = step = group.get("step", 0) + 1
            weights, gradients = group["params"], [weight.grad for weight in group["params"]]
            for weight in weights:
                if not self.state[weight]:
                    self.state[weight].update(mean=torch.zeros_like(weight), square=torch.zeros_like(weight))
            means, squares = ([self.state[weight][name] for weight in weights] for name in ("mean", "square"))
            # Each `_foreach_` call is one kernel for all the weights.
            torch._foreach_lerp_(means, gradients, 0.1)
            torch._foreach_mul_(squares, 0.999)
            torch._foreach_addcmul_(squares, gradients, gradients, 0.001)
            spreads = torch._foreach_div(squares, 1 - 0.999**step)
            torch._foreach_sqrt_(spreads)
            torch._foreach_add_(spreads, EPSILON)
            updates = torch._foreach_mul(weights, group["weight_decay"])
            torch._foreach_addcdiv_(updates, means, spreads, 1 / (1 - 0.9**step))
            if weights[0].ndim > 1:  # a group holds matrices only, or none
                sizes, steps = (torch.stack(torch._foreach_norm(each)) for each in (weights, updates))
                torch._foreach_mul_(updates, torch.where(sizes * steps > 0, sizes / steps, 1).unbind())
            torch._foreach_add_(weights, updates, alpha=-group["lr"])


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) on the groups marked `orthogonal`, and AdamW on the rest.

    Updates are scaled to the size of AdamW's (Liu et al., 2025), so one learning rate serves both. torch has a Muon
    too, but it always works in bfloat16, which many CPUs emulate slowly.
    """

    def __init__(self, groups: Groups) -> None:
        super().__init__(groups, betas=BETAS, eps=EPSILON, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"] if group["orthogonal"] else ():
                by_shape[weight.shape].append(weight)
            for shape, weights in by_shape.items():
                gradients = torch.stack([weight.grad for weight in weights])
                state = self.state[weights[0]]  # one buffer for all matrices of a shape
                momentum = state.setdefault("momentum", torch.zeros_like(gradients)).lerp_(gradients, 1 - MOMENTUM)
                state.setdefault("step", torch.zeros(()))  # AdamW expects one when it loads a state
                own, updates = slice(rank(), None, rank_count()), torch.zeros_like(gradients)  # ranks share the work
                updates[own] = orthogonalized(gradients.lerp_(momentum, MOMENTUM)[own], group.get("bf16", False))
                updates = sum_over_ranks(updates)
                torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_add_(weights, updates.unbind(), alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)
                for weight in weights:
                    weight.grad = None  # so that AdamW passes it over
        super().step()


def orthogonalized(matrices: Tensor, bf16: bool) -> Tensor:  # [matrices, rows, columns]
    """Five Newton-Schulz steps bring every singular value near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices.mT if tall else matrices).to(torch.bfloat16 if bf16 else matrices.dtype)
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


OPTIMIZERS: dict[str, Callable[[Groups], torch.optim.Optimizer]] = {"adamw": adamw, "lamb": Lamb, "muon": Muon}
