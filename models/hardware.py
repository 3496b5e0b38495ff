"""The fastest arithmetic that this machine has, and what fits in its memory."""

import psutil
import torch
from torch import Tensor, nn

from dialoguebert.data_contracts.errors import UserError


def uses_bf16(precision: str, device: str) -> bool:
    """Hardware without bf16 instructions emulates them, several times slower than it computes in fp32."""
    if precision != "auto":
        return precision == "bf16"
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


class OneDnnLinear(nn.Linear):
    """For inference only: it has no gradient."""

    def forward(self, input: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(input, self.weight, self.bias, "none", [], "")
        return output


def tune_for_inference(module: nn.Module) -> None:
    """torch's usual matrix library leaves half of an AMD core with AVX-512 idle, and its other one does not."""
    cpu = torch.cpu.get_capabilities()
    if torch.backends.mkldnn.is_available() and cpu.get("avx512_f") and "AMD" in cpu.get("cpu_name", ""):
        for layer in module.modules():
            if type(layer) is nn.Linear and layer.weight.is_cpu:
                layer.__class__ = OneDnnLinear


def require_room(activations: float, precision: str, cure: str) -> None:
    """A CPU that runs out of memory swaps, or has some process killed, so what cannot fit is refused beforehand."""
    if torch.cuda.is_available():
        return
    needed, present = activations * (2 if uses_bf16(precision, "cpu") else 4), psutil.virtual_memory().total
    if needed > present:
        raise UserError(
            f"One batch needs over {needed / 1e9:,.0f} GB, and this machine has {present / 1e9:.0f}. {cure}"
        )
