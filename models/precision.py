"""Where bfloat16 is faster than float32."""

import torch


def uses_bf16(precision: str, device: str) -> bool:
    """Hardware without bf16 instructions emulates them, several times slower than it computes in fp32."""
    if precision != "auto":
        return precision == "bf16"
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
