"""Where a job's ranks run: as processes on this machine, or on several machines under DeepSpeed's launcher."""

import json
import os
import re
import shlex
import socket
import sys
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dialoguebert.data_contracts.config import PretrainConfig
from dialoguebert.data_contracts.errors import UserError

WORKER = "dialoguebert.models.training.worker"
DEFAULTS = {
    "TOKENIZERS_PARALLELISM": "false",
    # glibc hands large blocks back to the system, and each step then pays to fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # a step sweeps gigabytes, which is faster in huge pages
    # In bf16 a CPU keeps a kernel for each shape, and packs seldom repeat one. A full cache shreds the heap.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",
    "LRU_CACHE_CAPACITY": "64",
}
FORWARDED = ("NCCL_", "GLOO_", "TORCH_", "OMP_", "PYTHONPATH", *DEFAULTS)
"""How the names of the variables start that other machines are given."""
HOST_LINE = re.compile(r"(\w[\w.:@-]*)\s+slots=([1-9]\d*)")


@dataclass(frozen=True)
class Command:
    name: str
    arguments: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class Local:
    ranks: int = 1

    def commands(self, order: Path, meeting_place: Path) -> list[Command]:
        """The ranks meet through a file and talk on loopback, so they open nothing to the network."""
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        shared = DEFAULTS | {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback} | dict(os.environ)
        shared |= {"WORLD_SIZE": str(self.ranks), "LOCAL_SIZE": str(self.ranks)}
        arguments = [sys.executable, "-P", "-m", WORKER, str(order), f"file://{meeting_place}/ranks"]
        return [
            Command(f"rank {rank}", arguments, shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)})
            for rank in range(self.ranks)
        ]


@dataclass(frozen=True)
class Cluster:
    slots: dict[str, int]
    port: int

    @classmethod
    def read(cls, hostfile: Path, port: int) -> Self:
        try:
            text = hostfile.read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise UserError(f"pretrain.hostfile: cannot read {hostfile}: {error.strerror}.") from None
        slots: dict[str, int] = {}
        for number, line in enumerate(text.splitlines(), 1):
            if entry := line.partition("#")[0].strip():
                if not (match := HOST_LINE.fullmatch(entry)) or match[1] in slots:
                    raise UserError(f"{hostfile}, line {number}: list each machine once, as in `gpu-1 slots=8`.")
                slots[match[1]] = int(match[2])
        if not slots:
            raise UserError(f"{hostfile} lists no machine. Give each a line, as in `gpu-1 slots=8`.")
        return cls(slots, port)

    @property
    def ranks(self) -> int:
        return sum(self.slots.values())

    def commands(self, order: Path, meeting_place: Path) -> list[Command]:
        """One launcher for each machine. We open the ssh sessions, because DeepSpeed's own outlive a killed parent."""
        # What `deepspeed --hostfile` passes to the launcher of each machine.
        world = urlsafe_b64encode(json.dumps({host: [*range(slots)] for host, slots in self.slots.items()}).encode())
        environment = DEFAULTS | dict(os.environ)
        exports = [f"{name}={value}" for name, value in environment.items() if name.startswith(FORWARDED)]
        master = next(iter(self.slots)).rpartition("@")[2]
        commands = []
        for node, host in enumerate(self.slots):
            arguments = [
                *("env", *exports, "PYTHONSAFEPATH=1", sys.executable, "-m", "deepspeed.launcher.launch"),
                *(f"--world_info={world.decode()}", f"--node_rank={node}", f"--master_addr={master}"),
                *(f"--master_port={self.port}", "--no_local_rank", "--module", WORKER, str(order), "env://"),
            ]
            if not is_this_machine(host):
                arguments = ["ssh", "-T", "-o", "BatchMode=yes", host, shlex.join(arguments)]
            commands.append(Command(f"node {node} ({host})", arguments, environment))
        return commands


Placement = Local | Cluster


def is_this_machine(host: str) -> bool:
    return host in ("localhost", socket.gethostname()) or bool(re.fullmatch(r"127(\.\d+){3}", host))


def cluster_for(settings: PretrainConfig) -> Cluster | None:
    cluster = Cluster.read(settings.hostfile, settings.port) if settings.hostfile else None
    if cluster and cluster.ranks * settings.accumulation > settings.batch_size:
        raise UserError(
            f"{settings.hostfile} lists {cluster.ranks} slots. `pretrain.batch_size` counts them all, "
            f"so it must be at least {cluster.ranks * settings.accumulation}."
        )
    return cluster


def placement_for(settings: PretrainConfig) -> Placement:
    if cluster := cluster_for(settings):
        return cluster
    import torch  # slow, and a run with nothing to train never gets here

    gpus = torch.cuda.device_count()
    if 0 < gpus < (settings.processes or 0):
        raise UserError(f"`pretrain.processes` is {settings.processes}, but each needs a GPU and there are {gpus}.")
    return Local(settings.processes or min(gpus or 1, settings.batch_size // settings.accumulation))
