"""A project folder to run the pipeline in, and the waiting that tests of other processes need."""

import shutil
import socket
import time
from pathlib import Path

import psutil

from chats import write_jsonl
from dialoguebert.data_contracts.config_file import load_config
from dialoguebert.demo.chats import generate_chats
from dialoguebert.flows.wiring import run_stages
from dialoguebert.tasks.stage_names import select_stages
from dialoguebert.tasks.workdir import opened

DATA = ["anonymize", "shard", "tokenizer", "encode"]
DATA_ONLY = "corpus: logs\ntokenizer: {vocab_size: 600}\npretrain: {steps: 0}\n"
ONE_TASK = """
corpus: logs
tokenizer: {vocab_size: 600}
encoder: {size: tiny, max_tokens: 32}
pretrain: {steps: 4, batch_size: 4}
tasks: {intent: {train: labels/intent.jsonl, steps: 4, batch_size: 4, max_tokens: 32}}
"""


class Project:
    """It runs the stages without Prefect."""

    def __init__(self, folder):
        self.folder, self.path, self.work = folder, folder / "pipeline.yaml", folder / "work"

    @classmethod
    def create(cls, folder, config):
        write_jsonl(folder / "logs/a.jsonl", generate_chats(40, seed=0))
        write_jsonl(folder / "labels/intent.jsonl", generate_chats(80, seed=1, labelled=True))
        (folder / "pipeline.yaml").write_text(config)
        return cls(folder)

    def copy(self, folder):
        return type(self)(shutil.copytree(self.folder, folder, symlinks=True))

    def config(self, *overrides):
        return load_config(self.path, overrides)

    def add_log(self, name, seed, count=10):
        return write_jsonl(self.folder / f"logs/{name}.jsonl", generate_chats(count, seed))

    def run(self, *overrides, **options):
        """The stages that ran."""
        self.summary = self.summarise(overrides, **options)
        self.stages = {stage["name"]: stage for stage in self.summary["stages"]}
        return self.having("ran")

    def summarise(self, overrides, only="", start="", **options):
        config = self.config(*overrides)
        with opened(config, selected=select_stages(config, only, start), **options) as run:
            run_stages(run, config)
        return run.summary()

    def having(self, status):
        return [name for name, stage in self.stages.items() if stage["status"] == status]

    def output(self, name):
        return Path(self.stages[name]["output"])

    def counts(self, name):
        return self.stages[name]["counts"]

    def contents(self, name, pattern="*"):
        return {path.name: path.read_bytes() for path in self.output(name).glob(pattern) if path.stem != "manifest"}


def eventually(find, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def ranks_of(process):
    def is_rank(child):
        try:
            return "dialoguebert.models.training.worker" in child.cmdline()
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_rank, family(process)))


def all_ended(processes):
    def has_ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))
