"""Takes stages in turn, and keeps what happened to each. It needs no Prefect; `prefect_runner` adds that."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.tasks.caching.attempt import Attempt, Outcome
from dialoguebert.tasks.caching.parts import PartBuilder, build_in_threads
from dialoguebert.tasks.caching.stage import Artifact, Progress, Stage
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.display import progress_bar
from dialoguebert.tasks.reporting import PAGE, REPORT

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stale:
    """Stands in for the output of a stage that is out of date and was not asked to run."""

    name: str
    reason: str


Output = Artifact | Stale


@dataclass
class Runner:
    store: Store
    selected: Collection[str] | None = None
    """The stages that may run, if not all. The others are only looked up."""
    force: bool = False
    dry_run: bool = False
    rehearsal: Store | None = None
    builder: PartBuilder = build_in_threads
    outcomes: list[Outcome] = field(default_factory=list)
    failures: list[Exception] = field(default_factory=list)

    def __call__(self, name: str, define: Callable[..., Stage], *arguments: Any) -> Output:
        """Brings the stage `define(attempt, *arguments)` up to date."""
        selected = self.selects(name)
        may_build = (selected or name == REPORT) and not self.dry_run  # any run gets its page
        if stale := next((argument for argument in arguments if isinstance(argument, Stale)), None):
            if may_build:
                raise UserError(
                    f"`{name}` needs `{stale.name}`, which is out of date: {stale.reason}. Use `--from {stale.name}`."
                )
            self.outcomes.append(Outcome(name, "stale", f"it waits for {stale.name}"))
            return stale

        def work(progress: Progress) -> Outcome:
            force, rehearsal = (self.force, self.rehearsal) if selected else (False, None)
            attempt = Attempt(self.store, may_build, force, progress, self.builder, rehearsal)
            return attempt.run(name, lambda attempt: define(attempt, *arguments))

        try:
            outcome = self.execute(name, work) if may_build else work(lambda *_: None)
        except Exception as error:
            self.outcomes.append(Outcome(name, "failed", str(error) if isinstance(error, UserError) else "see the log"))
            raise
        self.outcomes.append(outcome)
        return outcome.artifact or outcome.rehearsed or Stale(name, outcome.reason)

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        """If a stage within it fails, the run goes on after it, and fails only at its end."""
        try:
            yield
        except Exception as error:
            if not self.outcomes or self.outcomes[-1].status != "failed":
                raise
            log.warning("%s failed, so its task stops there.", self.outcomes[-1].name)
            self.failures.append(error)

    def selects(self, name: str) -> bool:
        return self.selected is None or name in self.selected

    def execute(self, name: str, work: Callable[[Progress], Outcome]) -> Outcome:
        with progress_bar(name) as progress:
            return work(progress)

    def artifacts(self) -> dict[str, Artifact]:
        return {outcome.name: outcome.artifact for outcome in self.outcomes if outcome.artifact}

    def counts(self) -> dict[str, Counts]:
        return {name: artifact.counts for name, artifact in self.artifacts().items()}

    def stages(self) -> list[dict[str, Any]]:
        """Only a dry run lists stale stages among them."""
        shown = [outcome for outcome in self.outcomes if outcome.name != REPORT or self.selects(REPORT)]
        return [outcome.as_json() for outcome in shown if outcome.status != "stale" or self.dry_run]

    def summary(self) -> dict[str, Any]:
        """Each task's scores on test, with its `dev` scores, `intervals` and `baselines` beside them."""
        counts, report = self.counts(), self.artifacts().get(REPORT)
        tasks = [name.removeprefix("evaluate:") for name in counts if name.startswith("evaluate:")]
        metrics = {}
        for name in tasks:
            tested, tuned = counts[f"evaluate:{name}"], counts[f"finetune:{name}"]
            beside = {"dev": tuned["dev"], "intervals": tested["intervals"], "baselines": tested["baselines"]}
            metrics[name] = tested["test"] | beside
        stale = [outcome.name for outcome in self.outcomes if outcome.status == "stale"]
        page = str(report.folder / PAGE) if report else None
        return {"stages": self.stages(), "stale": stale, "metrics": metrics, "report": page}
