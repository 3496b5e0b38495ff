"""Sets DeepSpeed up, through one path for one CPU or many GPUs."""

import os
from typing import Any

import deepspeed
import torch
from torch import Tensor, nn

from dialoguebert.models.hardware import uses_bf16
from dialoguebert.models.training.optimizers import OPTIMIZERS, Groups
from dialoguebert.models.training.program import Plan
from dialoguebert.models.training.ranks import rank_count

Engine = Any
BUCKET = 25_000_000
MAX_GRADIENT_NORM = 1.0


def join_ranks(rendezvous: str) -> None:
    # On a CPU, DeepSpeed would first spend over a minute compiling an operator that only inference uses.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    deepspeed.init_distributed(
        "nccl" if torch.cuda.is_available() else "gloo",
        auto_mpi_discovery=False,
        init_method=rendezvous,
        rank=int(os.environ["RANK"]),
        world_size=int(os.environ["WORLD_SIZE"]),
        verbose=False,
    )


def parameter_groups(module: nn.Module, plan: Plan) -> Groups:
    """Each group's `rate` multiplies the schedule's learning rate."""
    groups: dict[tuple[float, bool, bool], list[nn.Parameter]] = {}
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            in_backbone, is_matrix = ".backbone." in name, parameter.ndim > 1
            rate = 1.0 if in_backbone else plan.head_rate
            orthogonal = in_backbone and is_matrix and "embeddings" not in name
            groups.setdefault((rate, is_matrix, orthogonal), []).append(parameter)
    decay = plan.settings.weight_decay
    return [
        {"params": members, "rate": rate, "weight_decay": decay * is_matrix, "orthogonal": orthogonal}
        for (rate, is_matrix, orthogonal), members in groups.items()
    ]


def start_engine(module: nn.Module, plan: Plan) -> Engine:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    module.to(device)
    bf16 = uses_bf16(plan.settings.precision, device)
    config = {
        "train_micro_batch_size_per_gpu": 1,  # one packed row
        "gradient_accumulation_steps": plan.accumulation,
        "gradient_clipping": MAX_GRADIENT_NORM if plan.zero_stage else 0.0,
        # DeepSpeed's buckets would otherwise take gigabytes, however small the model.
        "zero_optimization": {"stage": plan.zero_stage, "reduce_bucket_size": BUCKET, "allgather_bucket_size": BUCKET},
        "torch_autocast": {"enabled": bf16, "dtype": "bfloat16"},  # unlike `bf16`, it keeps the weights in fp32
        "steps_per_print": 2**62,
        "timers": {"throughput": {"enabled": False}},  # it waits for the GPU twice a step
    }
    optimizer = OPTIMIZERS[plan.optimizer]([group | {"bf16": bf16} for group in parameter_groups(module, plan)])
    if not plan.zero_stage:  # DeepSpeed's own clipping goes weight by weight, and waits for the GPU
        weights = [*module.parameters()]

        def clip(*_: Any) -> None:
            nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)

        optimizer.register_step_pre_hook(clip)
    engine = deepspeed.initialize(model=module, optimizer=optimizer, config=config, dist_init_required=False)[0]
    # A lone rank would copy every gradient twice, to average it with no other.
    engine.enable_backward_allreduce = rank_count() > 1 or plan.zero_stage > 0
    return engine


def whole_weights(engine: Engine) -> dict[str, Tensor]:
    """A copy on the CPU. Under ZeRO 3 each weight is gathered in turn, so every rank must call it."""
    weights = {}
    for name, weight in engine.module.state_dict(keep_vars=True).items():
        with deepspeed.zero.GatheredParameters([weight]):
            weights[name] = weight.detach().to("cpu", copy=True)
    return weights
