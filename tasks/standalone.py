"""The commands that need no Prefect server and no work folder. They call the same functions as the stages."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pyarrow as pa

from dialoguebert import load
from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.evaluation import Evaluation
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.folders import ADDITIONS, BASELINES, DEV_EVALUATION, MEMBERS, locate_checkpoint
from dialoguebert.models.kinds import KINDS
from dialoguebert.models.kinds.replies import answers_in
from dialoguebert.models.tokenizer import SENTENCEPIECE, adopt_tokenizer
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.caching.stage import Build, Progress
from dialoguebert.tasks.checks import check_side_files
from dialoguebert.tasks.default_encoder import default_encoder
from dialoguebert.tasks.display import progress_bar
from dialoguebert.tasks.fingerprints import fingerprints
from dialoguebert.tasks.overlap import with_overlap
from dialoguebert.tasks.reading.reader import Reader, readable_sources, warn_of_losses
from dialoguebert.tasks.splits import make_splits
from dialoguebert.tasks.stages.anonymize import DIALOGUES, anonymize_file
from dialoguebert.tasks.stages.finetune import Setup, train_task
from dialoguebert.tasks.stages.negatives import POOL, write_pool
from dialoguebert.tasks.stages.tokenizer import learn_tokenizer
from dialoguebert.tasks.threads import map_in_order
from dialoguebert.tasks.writing import write_dialogues, write_vectors

if TYPE_CHECKING:
    from dialoguebert.models.model import Model


class Inputs:
    """The dialogues of several files, in order, under a progress bar."""

    def __init__(
        self, locations: Sequence[str], config: Config, label: str | None = None, progress: Progress | None = None
    ) -> None:
        self.sources, self.config, self.label, self.progress = readable_sources(locations), config, label, progress
        self.counts: Counter[str] = Counter()

    def __iter__(self) -> Iterator[pa.Table]:
        with nullcontext(self.progress) if self.progress else progress_bar("reading") as progress:
            for number, source in enumerate(self.sources):
                # Rows that have no id get their line number, which is unique only within one file.
                reader = Reader(source, self.config.read, self.label, f"{source.name}:" * (len(self.sources) > 1))
                for table in reader:
                    yield table
                    progress(number, len(self.sources), f"{source.name}: {reader.dialogues:,} dialogues")
                warn_of_losses(source.name, reader.counts)
                self.counts.update(dialogues=reader.dialogues, turns=reader.turns)
        if not self.counts["dialogues"]:
            raise UserError(f"No dialogues were found in {', '.join(source.name for source in self.sources[:3])}.")

    def write(self, out: Path, change: Callable[[Iterator[pa.Table]], Iterator[pa.Table]] = iter) -> Counts:
        self.protect_from(out)
        write_dialogues(change(iter(self)), out)
        return dict(self.counts)

    def protect_from(self, out: Path) -> None:
        if out.exists() and any(source.local_path and out.samefile(source.local_path) for source in self.sources):
            raise UserError(f"{out} is also an input, and would be lost. Give `--out` another name.")


def embed_files(inputs: Inputs, model_folder: Path, out: Path) -> Counts:
    inputs.protect_from(out)
    model = load(model_folder)
    write_vectors(((table["id"], model.embed(table)) for table in inputs), out, model.encoder.width)
    return dict(inputs.counts)


def suggest_files(inputs: Inputs, bank: Inputs, model: Model, count: int, out: Path) -> Counts:
    """A reply that was written for one customer is offered to another, so it loses its personal values first."""
    from dialoguebert.models.suggesting import Suggester

    inputs.protect_from(out)
    bank.protect_from(out)
    anonymizer = Anonymizer(bank.config.anonymize)
    masked = (anonymizer.apply(table, invent=False).dialogues for table in bank)
    suggest = Suggester(model.kind, (text for table in masked for text in answers_in(table).to_pylist()), count)
    return inputs.write(out, lambda tables: map(suggest, tables))


def evaluate_files(locations: Sequence[str], config: Config, model: Model) -> Evaluation:
    """Scores the text as it is, and quotes it with placeholders."""
    anonymizer = Anonymizer(config.anonymize)

    def masked(table: pa.Table) -> pa.Table:
        return anonymizer.apply(table, invent=False).dialogues

    tables = list(Inputs(locations, config, model.info.kind))
    evaluation = model.evaluate(pa.concat_tables(tables).combine_chunks(), masked)
    return with_overlap(evaluation, pa.concat_tables(fingerprints(masked(table)) for table in tables), model.folder)


def anonymize_files(inputs: Inputs, out: Path, invent: bool | None) -> Counts:
    anonymizer = Anonymizer(inputs.config.anonymize)
    replaced: Counter[str] = Counter()

    def anonymized(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for result in map_in_order(lambda item: anonymizer.apply(item[1], invent, salt=item[0]), enumerate(tables)):
            replaced.update(result.counts)
            yield result.dialogues

    return inputs.write(out, anonymized) | {"replaced": dict(replaced.most_common())}


def finetune_task(config: Config, name: str, out: Path) -> Counts:
    """Trains one task of the config into `out`, which is not touched until the model is finished."""
    task, anonymizer = config.tasks[name], Anonymizer(config.anonymize)
    check_side_files(task)
    if out.exists() and not (out.is_dir() and ((out / ADDITIONS).exists() or not any(out.iterdir()))):
        raise UserError(f"{out} exists and is not a saved model. Give `--out` a new folder.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as temporary, progress_bar(name) as progress:
        scratch = Path(temporary)

        def fresh(folder: str) -> Build:
            (scratch / folder).mkdir()
            return Build(scratch / folder, scratch, progress)

        files: dict[str, list[Path]] = {"train": [], "dev": []}
        for split, paths in files.items():
            for source in readable_sources(getattr(task, split)):
                build, reader = fresh(f"{split}-{len(paths)}"), Reader(source, config.read, task.kind)
                warn_of_losses(source.name, anonymize_file(reader, anonymizer, build, labelled=True))
                paths.append(build.out / DIALOGUES)
        splits = make_splits(name, files)

        tokenizer = fresh("tokenizer").out
        origin = config.encoder.source or default_encoder(config.model_copy(update={"corpus": []}), files["train"])
        start = locate_checkpoint(origin) if origin else None
        if start:
            adopt_tokenizer(start, tokenizer)
        else:
            learn_tokenizer([splits["train"].dialogues], config.tokenizer.vocab_size, tokenizer)
        pool = scratch / POOL if KINDS[task.kind].uses_negatives else None
        if pool:
            write_pool(splits, pool)
        build = fresh("model")
        counts = train_task(config, task, splits, Setup(tokenizer, start, origin, pool), build)
        if out.exists():  # only the model's own files are replaced
            for optional in (SENTENCEPIECE, BASELINES, DEV_EVALUATION):
                (out / optional).unlink(missing_ok=True)
            shutil.rmtree(out / MEMBERS, ignore_errors=True)
            shutil.copytree(build.out, out, copy_function=shutil.move, dirs_exist_ok=True)
        else:
            build.out.rename(out)
    return counts | {"default_encoder": None if config.encoder.source else origin}
