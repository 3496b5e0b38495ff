"""The peer for intent: `transformers.Trainer` and `pipeline`, with one example for each labelled turn.

It has our encoder, precision and dropout, and the faster attention for that precision.
"""

from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from dialoguebert.models.encoder import with_dropout
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.hardware import uses_bf16
from dialoguebert.tasks.default_encoder import ENGLISH

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
MAX_TOKENS = 128


class Outcome(NamedTuple):
    seconds: float
    """Of the training steps alone."""
    accuracy: float


def examples(dialogues: list[dict]) -> tuple[list[str], list[str]]:
    """The text and label of each labelled turn. The turns before it follow it, the latest first."""
    pairs = [
        (" [SEP] ".join(each["text"] for each in dialogue["turns"][place::-1]), turn["intent"])
        for dialogue in dialogues
        for place, turn in enumerate(dialogue["turns"])
        if "intent" in turn
    ]
    return [text for text, _ in pairs], [label for _, label in pairs]


def finetune(train: list[dict], dev: list[dict], epochs: float, out: Path, *, grouped: bool) -> Outcome:
    source = locate_checkpoint(ENGLISH)
    tokenizer, bf16 = AutoTokenizer.from_pretrained(source), uses_bf16("auto", DEVICE)
    labels = sorted(set(examples(train)[1]))

    def encoded(dialogues: list[dict]) -> list[dict]:
        texts, truths = examples(dialogues)
        ids = tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        return [{"input_ids": own, "labels": labels.index(truth)} for own, truth in zip(ids, truths, strict=True)]

    torch.manual_seed(0)
    architecture = with_dropout(AutoConfig.from_pretrained(source, id2label=dict(enumerate(labels))), 0.0)
    attention = "eager" if bf16 and DEVICE == "cpu" else "sdpa"
    model = AutoModelForSequenceClassification.from_pretrained(
        source, config=architecture, attn_implementation=attention
    )
    arguments = TrainingArguments(
        str(out),
        num_train_epochs=epochs,
        per_device_train_batch_size=32,
        per_device_eval_batch_size=32,
        learning_rate=2e-4,
        warmup_steps=0.1,
        bf16=bf16,
        use_cpu=DEVICE == "cpu",
        train_sampling_strategy="group_by_length" if grouped else "random",
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
    )
    trainer = Trainer(model, arguments, train_dataset=encoded(train), processing_class=tokenizer)
    started = perf_counter()
    trainer.train()
    seconds = perf_counter() - started
    trainer.save_model()
    trainer.args.train_sampling_strategy = "random"
    logits, truths, _ = trainer.predict(sorted(encoded(dev), key=lambda each: len(each["input_ids"])))
    return Outcome(seconds, 100 * float((logits.argmax(axis=1) == truths).mean()))
