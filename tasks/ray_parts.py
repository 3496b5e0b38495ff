"""Builds parts on a Ray cluster, whose machines see the sources and the work folder under the same paths."""

import errno
import logging
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import ray
from prefect import get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_ray.task_runners import RayTaskRunner

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.anonymizing.identifiers import KEY_VARIABLE, id_key
from dialoguebert.tasks.caching.parts import build_part
from dialoguebert.tasks.caching.stage import Artifact, Progress, Stage
from dialoguebert.tasks.caching.store import Store

SECONDS_TO_CONNECT = 10


@task(name="part", cache_policy=NO_CACHE, persist_result=False)
def remotely(build: Callable[[], Artifact | None]) -> Artifact | None:
    """The work is one opaque value, so that Prefect neither walks nor records it."""
    return build()


def build_on_node(root: Path, token: Path, stage: Stage, force: bool, key: bytes) -> Artifact | None:
    node = socket.gethostname()
    if not token.exists():
        raise UserError(f"The Ray node {node} cannot see {root}. All machines must share it, under the same path.")
    if replace(stage).recipe != stage.recipe:  # a copy works out its recipe anew
        raise UserError(f"The Ray node {node} has other versions of dialoguebert or its libraries. Install the same.")
    os.environ[KEY_VARIABLE] = key.decode()  # or each machine would hash personal ids with a key of its own
    return build_part(Store(root), stage, lambda *_: None, force)


@dataclass
class RayBuilder:
    """It connects when the first part is missing, and stays connected until `cleanup` ends."""

    address: str
    cleanup: ExitStack
    token: str = field(default_factory=lambda: f".ray-{uuid4().hex}")
    flow_context: Context = field(default_factory=copy_context)
    """Prefect sends a task's context along, and that of a stage's task cannot be pickled."""

    @cached_property
    def cluster(self) -> RayTaskRunner[Any]:
        address = urlsplit("//" + self.address.removeprefix("ray://"))
        try:  # Ray itself would keep trying for many minutes
            socket.create_connection((address.hostname, address.port or 0), SECONDS_TO_CONNECT).close()
        except OSError:
            message = f"No Ray cluster answers at {self.address}. Start it, or unset `ray`."
            raise ConnectionError(errno.ECONNREFUSED, message) from None
        ray.init(self.address, namespace="prefect", log_to_driver=False, logging_level=logging.ERROR)
        self.cleanup.callback(ray.shutdown)
        return self.cleanup.enter_context(RayTaskRunner())

    @cached_property
    def api(self) -> str:
        return str(get_client(sync_client=True).api_url)

    def __call__(
        self, store: Store, stages: Sequence[Stage], progress: Progress, force: bool
    ) -> Iterator[Artifact | None]:
        if not stages:
            return iter(())
        (token := store.root / self.token).touch()
        self.cleanup.callback(token.unlink, missing_ok=True)
        builds = (partial(build_on_node, store.root, token, stage, force, id_key()) for stage in stages)
        futures = [self.flow_context.run(self.submit, *each) for each in zip(stages, builds, strict=True)]
        return (future.result() for future in futures)

    def submit(self, stage: Stage, build: Callable[[], Artifact | None]) -> Any:
        name = f"{stage.name.removeprefix('parts:')} {next(iter(stage.inputs))}"
        # Without an address, every worker would start a temporary Prefect server of its own.
        with temporary_settings({PREFECT_API_URL: self.api}):
            return self.cluster.submit(remotely.with_options(task_run_name=name), {"build": build})
