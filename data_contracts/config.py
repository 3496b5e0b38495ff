"""Every setting, with its type, default and meaning."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from dialoguebert.data_contracts.dialogue import Role
from dialoguebert.data_contracts.errors import suggestion
from dialoguebert.data_contracts.recipes import DEFAULT_WEIGHTS, RECIPES, TASK_RECIPES, RecipeName

Share = Annotated[float, Field(ge=0, le=1)]
Locations = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
Pooling = Literal["cnn", "cls", "mean"]
System = Literal["default", "dstc8"]
Ensemble = Literal["best", "probabilities", "vote", "weights"]
Size = Literal["tiny", "small", "base"]

DEFAULT_STEPS, MOST_DEFAULT_EPOCHS = 2000, 40


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError as error:
        raise ValueError(str(error)) from None
    return name


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, serialize_by_alias=True
    )

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key in given:
            if key not in fields:
                raise ValueError(f"there is no setting `{key}`. {suggestion(str(key), fields)}")
        # In YAML, a key with nothing after it is null: it means "the default".
        return {key: value for key, value in given.items() if value is not None}

    def keyed(self, prefix: str, exclude: frozenset[str] = frozenset()) -> dict[str, Any]:
        """The settings by their dotted names, as a cache key holds them."""
        values = self.model_dump(mode="json", exclude=set(exclude))
        return {f"{prefix}.{name}": value for name, value in values.items()}


class Columns(Section):
    """Your name for each field, where it is not a usual one. `""` says that no column holds it."""

    id: str | None = None
    """The conversation's id."""
    turns: str | None = None
    """The list of turns, where a record holds a whole dialogue."""
    text: str | None = None
    """The message."""
    role: str | None = None
    """Which side wrote it."""
    speaker: str | None = None
    """Who wrote it."""
    time: str | None = None
    """When it was written."""
    turn: str | None = None
    """Its number within the conversation."""
    message_id: str | None = None
    """Its own id, where messages name the one that they answer."""
    parent_id: str | None = None
    """The id of the message that it answers."""
    intent: str | None = None
    """Its intent label."""
    emotion: str | None = None
    """Its emotion label."""
    entities: str | None = None
    """Its entity spans, as JSON."""
    outcome: str | None = None
    """Its outcome label."""


class ReadConfig(Section):
    columns: Columns = Columns()
    roles: dict[str, Role] = {}
    """Your names for `customer`, `agent` and `system`, where they are not usual ones."""
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = None
    """The encoding of text files. By default it is recognised."""
    time_format: str | None = None
    """How times are written, such as `%d/%m/%Y %H:%M`. Needed only where the order of messages is ambiguous."""
    max_rejected: Share = 0.05
    """The share of a file's rows that may be rejected before reading fails. One row may, unless it is 0."""


class AnonymizeConfig(Section):
    enabled: bool = True
    """Turn off only for data that holds nothing personal: the text then reaches the work folder as it is."""
    patterns: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", to_upper=True)], str] = {}
    """More kinds to remove, each with a regular expression, such as `{TICKET: "TK-[0-9]+"}`."""
    deny: list[str] = []
    """Words and phrases to remove wherever they stand, in any case."""
    allow: list[str] = []
    """Words and phrases never to remove, in any case, such as a product with a person's name."""
    keep: list[Annotated[str, StringConstraints(to_upper=True)]] = []
    """Kinds to leave in, such as `[ADDRESS]`."""


class ShardConfig(Section):
    turns: PositiveInt = 1_000_000
    """About how many turns one shard holds."""


class TokenizerConfig(Section):
    vocab_size: Annotated[int, Field(ge=512)] = 8000
    """A ceiling: a small corpus gives a smaller vocabulary."""
    sample: PositiveInt = 200_000
    """How many dialogues to draw for training it."""


class EncoderConfig(Section):
    size: Size = "small"
    """Layers × width when training from scratch: `tiny` 2 × 128, `small` 4 × 256, `base` 12 × 768."""
    source: str | None = Field(None, alias="from")
    """A hub name or folder to continue from, with its tokenizer."""
    max_tokens: Annotated[int, Field(ge=16, le=8192)] = 128
    """The most tokens of one dialogue that pretraining sees at once."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Dropout on hidden states and attention."""
    pooling: Pooling | None = None
    """From token vectors to one. By default the paper's `cnn`, or `mean` to fine-tune a hub model. Ours keep theirs."""


class TrainingConfig(Section):
    learning_rate: PositiveFloat | None = None
    """The peak rate. By default it follows the encoder's width."""
    warmup: NonNegativeFloat = 0.1
    """The steps over which the rate rises, or, below 1, their share of all steps. It then falls linearly."""
    weight_decay: NonNegativeFloat = 0.01
    """Decoupled decay, on matrices only."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` is bf16 on GPUs and CPUs that have instructions for it, and fp32 elsewhere."""
    checkpoint_every: PositiveInt = 200
    """Steps between the checkpoints that a retry resumes from."""


class PretrainConfig(TrainingConfig):
    steps: NonNegativeInt | None = None
    """Optimiser steps. 0 skips pretraining. By default 2000, or 40 passes over a corpus that is too small for that."""
    epochs: PositiveFloat | None = None
    """Passes over the corpus, where `steps` is not set. A pass sees one window of each dialogue."""
    batch_size: Annotated[int, Field(ge=2)] = 64
    """Dialogues in one step, over all processes."""
    objectives: dict[str, NonNegativeFloat] = DEFAULT_WEIGHTS
    """The weight of each objective's loss. Those left out, or at 0, are not trained."""
    look_ahead: bool = False
    """Whether a turn sees later turns, as in the papers."""
    max_turn_tokens: PositiveInt | None = None
    """Longer turns are clipped. By default, and at most, two turns fill `encoder.max_tokens`."""
    validation: NonNegativeInt = 512
    """Dialogues to hold out and report on; never more than one in twenty."""
    incremental: bool = False
    """Whether new logs continue the last encoder, rather than train one from the start."""
    replay: Annotated[float, Field(ge=0, lt=1)] = 0.5
    """With `incremental`: the share of older dialogues that is mixed in, so that they are not forgotten."""
    optimizer: Literal["auto", "muon", "adamw", "lamb"] = "auto"
    """`auto` is Muon from scratch, and AdamW from a checkpoint or under ZeRO."""
    accumulation: PositiveInt = 1
    """Splits each step into so many batches, to save memory. ResSel then draws its negatives from one of them."""
    zero_stage: Literal[0, 1, 2, 3] = 0
    """How much of the optimiser state, gradients and weights DeepSpeed splits among the ranks."""
    processes: PositiveInt | None = None
    """DeepSpeed ranks on this machine. By default one for each GPU, or one on a machine with none."""
    hostfile: Path | None = None
    """A DeepSpeed hostfile, to train on the machines that it lists instead."""
    port: Annotated[int, Field(ge=1, le=65535)] = 29500
    """Where those machines meet, on the first of them."""
    compile: bool | None = None
    """Whether to use `torch.compile`. By default on GPUs, except under ZeRO 3."""
    loader_workers: NonNegativeInt | None = None
    """Processes that prepare batches for each rank. By default two for a GPU, and none on a CPU."""

    @model_validator(mode="after")
    def refuse_what_cannot_work(self) -> Self:
        if not any(self.objectives.values()):
            raise ValueError("give at least one of the `objectives` a weight above 0.")
        if self.batch_size % self.accumulation:
            raise ValueError("`batch_size` must be a multiple of `accumulation`.")
        if self.batch_size // self.accumulation < (self.processes or 1):
            raise ValueError("`batch_size` counts all processes, so it must be at least `processes` × `accumulation`.")
        if self.hostfile and self.processes:
            raise ValueError("the `hostfile` gives the number of processes, so leave `processes` out.")
        if self.zero_stage and self.optimizer in ("muon", "lamb"):
            raise ValueError(
                f"{self.optimizer} needs whole matrices, which ZeRO splits. Use adamw, or `zero_stage: 0`."
            )
        return self

    def steps_over(self, dialogues: int) -> int:
        if self.steps is not None:
            return self.steps
        steps = math.ceil((self.epochs or MOST_DEFAULT_EPOCHS) * dialogues / self.batch_size)
        return steps if self.epochs else min(steps, DEFAULT_STEPS)

    def chosen_optimizer(self, *, warm_start: bool) -> str:
        if self.optimizer != "auto":
            return self.optimizer
        return "adamw" if warm_start or self.zero_stage else "muon"


class FinetuneConfig(TrainingConfig):
    epochs: PositiveFloat | None = None
    """Passes over the training data. By default from 12 for a small set down to 1 for a very large one."""
    steps: PositiveInt | None = None
    """Optimiser steps, in place of `epochs`."""
    batch_size: PositiveInt | None = None
    """Windows of dialogue in one step. By default it follows their length."""
    max_tokens: Annotated[int, Field(ge=16, le=8192)] | None = None
    """The length of a window: by default 256, and 80 for `outcome`. Longer dialogues are covered by several."""
    minutes: PositiveFloat | None = None
    """A budget for the training steps, which wind down in time. The result then depends on the machine's speed."""
    patience: NonNegativeInt = 3
    """Training winds down after so many looks at dev bring no gain. 0 turns that off."""
    seeds: PositiveInt = 1
    """Trains so many models, and reports their spread."""
    ensemble: Ensemble = "best"
    """What to keep of those: the `best` on dev, or their mean `probabilities`, `vote` (`threads`) or mean `weights`."""
    system: System = "default"
    """For `response`, `outcome` and `threads`: ours, or the `dstc8` paper's. `recipe: dstc8` adds its schedule."""
    balance: Share = 0.3
    """For `intent` and `emotion`: from 0, where a common label wins a doubt, to 1, where all count the same."""
    adversarial: NonNegativeFloat | None = None
    """For `intent`, `emotion`, `entities` and `outcome`: how far embeddings are nudged. By default 0; `outcome` 0.5."""
    look_ahead: bool = False
    """Whether a turn is labelled in view of later turns too. Such a model cannot be used live."""
    prefixes: bool = False
    """Encodes the turns up to each labelled one anew, as DialogueBERT does. It is many times slower."""
    sample: PositiveInt | None = None
    """Learn from only so many of the training dialogues."""
    keep_best: bool = True
    """Whether to keep the weights that did best on dev, rather than the last."""
    negatives: NonNegativeInt = 32
    """For `response`: wrong replies drawn for each step, beside the other replies in its batch."""
    hard_negatives: Share = 0.5
    """For `response`: the share of wrong replies that are drawn to look like a right one."""
    speaker_filter: bool = True
    """For `response` in a group chat: whether a candidate is judged on the turns from and to its speaker."""
    switch: bool = True
    """For `response`: whether the encoder is told which side says each turn."""
    decision_weight: PositiveFloat = 1.0
    """For `outcome`: how much more `accept` and `reject` count in the loss than `none`."""
    paraphrases: Path | None = None
    """A file of dialogues whose turns each mean the same. A reworded copy of the training data is learned too."""
    word_vectors: list[Path] = []
    """For the `dstc8` system of `outcome`: GloVe or Word2Vec text files. Without them, vectors are learned."""
    reach: Annotated[int, Field(ge=1, le=256)] = 64
    """For `threads`: how many turns back a parent may lie."""
    structure: bool = True
    """For `threads`: whether speakers, addressees and times are used beside the text."""

    @model_validator(mode="after")
    def refuse_what_cannot_work(self) -> Self:
        if self.look_ahead and self.prefixes:
            raise ValueError("a prefix has no later turns, so set `look_ahead` or `prefixes`, not both.")
        return self


class TaskConfig(FinetuneConfig):
    kind: str
    """What to learn. By default, the task's name."""
    train: Annotated[Locations, Field(min_length=1)]
    """The labelled files to learn from."""
    dev: Locations = []
    """The files that choose the best step. By default, a tenth of `train`."""
    test: Locations = []
    """The files to report scores on. By default, another tenth of `train`."""

    @model_validator(mode="after")
    def refuse_a_vote_on_scores(self) -> Self:
        if self.ensemble == "vote" and self.kind != "threads":
            raise ValueError("only `threads` models can `vote`. Use `ensemble: probabilities`.")
        if self.ensemble != "best" and self.seeds < 2:
            raise ValueError("an `ensemble` needs `seeds` of 2 or more.")
        return self

    @property
    def side_files(self) -> list[Path]:
        return [*self.word_vectors, *filter(None, [self.paraphrases])]


class AblateConfig(Section):
    rows: Annotated[list[str], Field(min_length=1)] = [
        *("none", "mlm", "mum", "msm", "res_sel", "repl_disc", "turn_disc", "dialoguebert", "tod-bert", "all")
    ]
    """What to compare: `none`, an objective with MLM, a recipe's objectives, `all` five, or the config's `own`."""
    seeds: PositiveInt = 3
    """How many times each row is fine-tuned."""
    pretrain_seeds: PositiveInt = 1
    """How many times each row is pretrained. The fine-tunings take these encoders in turn."""


class KeepConfig(Section):
    days: NonNegativeFloat = 7
    """How long an output stays after its last use, so that going back to an earlier setting is free."""
    models: Annotated[int, Field(ge=2)] = 3
    """How many promoted models of each task stay, to roll back to."""


class Config(Section):
    workdir: Path = Path("work")
    """Where every stage's output goes."""
    corpus: Locations = []
    """The chat logs to pretrain on: files, folders, globs or fsspec URLs."""
    seed: NonNegativeInt = 0
    """Decides samples, initial weights and the order of batches."""
    recipe: RecipeName | None = None
    """A paper's settings, under your own: `dialoguebert`, `dialoguebert-cls`, `dstc8` or `tod-bert`."""
    ray: Annotated[str, StringConstraints(pattern=r"^\S+:\d{1,5}$")] | None = None
    """The address of a Ray cluster to run the data stages on, such as `head:6379`."""
    read: ReadConfig = ReadConfig()
    anonymize: AnonymizeConfig = AnonymizeConfig()
    shard: ShardConfig = ShardConfig()
    tokenizer: TokenizerConfig = TokenizerConfig()
    encoder: EncoderConfig = EncoderConfig()
    pretrain: PretrainConfig = PretrainConfig()
    finetune: FinetuneConfig = FinetuneConfig()
    tasks: dict[Name, TaskConfig] = {}
    """The models to fine-tune, by any names. Each also takes the `finetune` settings, for itself alone."""
    ablate: AblateConfig = AblateConfig()
    keep: KeepConfig = KeepConfig()

    @property
    def pretrains(self) -> bool:
        return bool(self.corpus) and self.pretrain.steps != 0

    @model_validator(mode="before")
    @classmethod
    def fill_from_recipe(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for section, published in RECIPES.get(str(given.get("recipe")), {}).items():
            if isinstance(own := given.get(section) or {}, dict):
                said = {key: value for key, value in own.items() if value is not None}
                # To give a size is to ask for training from scratch.
                unsaid = {key: value for key, value in published.items() if not (key == "from" and "size" in said)}
                given = given | {section: unsaid | said}
        return given

    @model_validator(mode="before")
    @classmethod
    def fill_tasks(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("tasks"), dict):
            return given
        shared = given.get("finetune") if isinstance(given.get("finetune"), dict) else {}
        published = TASK_RECIPES.get(str(given.get("recipe")), {})
        tasks = {
            name: {"kind": name, **published.get(str(task.get("kind") or name), {}), **(shared or {}), **task}
            if isinstance(task, dict)
            else task
            for name, task in given["tasks"].items()
        }
        return {**given, "tasks": tasks}
