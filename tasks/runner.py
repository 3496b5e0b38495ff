"""Runs each stage as a Prefect task. Prefect's own cache knows nothing of files, so the work folder is the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.tasks.caching.attempt import Attempt, Outcome
from dialoguebert.tasks.caching.stage import Artifact, Progress, Stage
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.display import console, progress_bar
from dialoguebert.tasks.history import HISTORY, read_history, validation_table
from dialoguebert.tasks.prefect_ui import ProgressArtifact, show_table

RETRY_DELAYS = [2.0, 10.0]


def is_passing_fault(_task: Any, _run: Any, state: State[Any]) -> bool:
    return not isinstance(state.data, UserError)


@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(RETRY_DELAYS),
    retry_delay_seconds=RETRY_DELAYS,
    retry_condition_fn=is_passing_fault,
)
def run_stage(name: str, work: Callable[[Progress], Outcome]) -> State[Any]:
    in_prefect = ProgressArtifact()
    with progress_bar(name, in_prefect.show) as progress:
        outcome = work(progress)
    in_prefect.finish()
    if outcome.status == "ran" and outcome.artifact and outcome.artifact.names(HISTORY):
        show_table(validation_table(read_history(outcome.artifact.folder)), f"The training of `{name}`")
    get_run_logger().info("%s: %s", outcome.status, outcome.reason)
    return Completed(name=outcome.status.title(), message=outcome.reason)


@dataclass(frozen=True)
class Stale:
    """Stands in for the output of a stage that is out of date and was not asked to run."""

    name: str
    reason: str


Output = Artifact | Stale


@dataclass
class Runner:
    store: Store
    selected: Sequence[str] | None = None
    """The stages that may run, if not all. The others are only looked up."""
    force: bool = False
    dry_run: bool = False
    outcomes: list[Outcome] = field(default_factory=list)

    def __call__(self, name: str, define: Callable[..., Stage], *arguments: Any) -> Output:
        """Brings the stage `define(attempt, *arguments)` up to date."""
        selected = self.selected is None or name in self.selected
        if stale := next((argument for argument in arguments if isinstance(argument, Stale)), None):
            if selected and not self.dry_run:
                raise UserError(
                    f"`{name}` needs `{stale.name}`, which is out of date: {stale.reason}. Use `--from {stale.name}`."
                )
            self.outcomes.append(Outcome(name, "stale", f"it waits for {stale.name}"))
            return stale

        def work(progress: Progress) -> Outcome:
            attempt = Attempt(self.store, selected and not self.dry_run, selected and self.force, progress)
            self.outcomes.append(attempt.run(name, lambda attempt: define(attempt, *arguments)))
            return self.outcomes[-1]

        run_stage.with_options(name=name.partition(":")[0], task_run_name=name)(name, work)
        outcome = self.outcomes[-1]
        console.print(f"{name}: {outcome.status} ({outcome.reason})", style="dim", soft_wrap=True)
        return outcome.artifact or Stale(name, outcome.reason)

    def stages(self) -> list[dict[str, Any]]:
        return [outcome.as_json() for outcome in self.outcomes]

    def counts(self) -> dict[str, Counts]:
        return {outcome.name: outcome.artifact.manifest.counts for outcome in self.outcomes if outcome.artifact}

    def summary(self) -> dict[str, Any]:
        """Each task's scores on test, with its `dev` scores, `intervals` and `baselines` beside them."""
        counts = self.counts()
        tasks = [name.removeprefix("evaluate:") for name in counts if name.startswith("evaluate:")]
        metrics = {}
        for name in tasks:
            tested, tuned = counts[f"evaluate:{name}"], counts[f"finetune:{name}"]
            beside = {"dev": tuned["dev"], "intervals": tested["intervals"], "baselines": tested["baselines"]}
            metrics[name] = tested["test"] | beside
        return {"stages": self.stages(), "metrics": metrics, "report": None}
