"""Every system of every kind is trained on a GPU, and then gives the same answers there as on a CPU."""

import numpy as np
import pytest
import torch

import dialoguebert
from chats import write_jsonl
from dialoguebert.demo.chats import generate_channels, generate_chats
from dialoguebert.models.kinds import KINDS
from projects import Project

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

SYSTEMS = [(kind, "default") for kind in KINDS] + [(kind, "dstc8") for kind, entry in KINDS.items() if entry.dstc8]
CONFIG = """
corpus: logs
tokenizer: {vocab_size: 600}
encoder: {size: tiny}
pretrain: {steps: 0}
finetune: {steps: 30}
"""


def labelled(kind, count, seed):
    return list(generate_channels(count, seed) if kind == "threads" else generate_chats(count, seed, labelled=True))


@pytest.mark.parametrize(("kind", "system"), SYSTEMS)
def test_a_model_from_a_gpu_scores_the_same_on_a_cpu(tmp_path, kind, system):
    project = Project.create(tmp_path, CONFIG)
    write_jsonl(tmp_path / "train.jsonl", labelled(kind, 30, seed=2))
    project.run(f"tasks={{{kind}: {{train: train.jsonl, system: {system}}}}}")
    gpu, cpu = (dialoguebert.load(project.output(f"finetune:{kind}"), device=device) for device in (None, "cpu"))
    assert gpu.encoder.roles.weight.is_cuda
    unseen = labelled(kind, 6, seed=3)
    assert gpu.evaluate(unseen).scores == pytest.approx(cpu.evaluate(unseen).scores)
    np.testing.assert_allclose(gpu.embed(unseen), cpu.embed(unseen), atol=1e-4)
    if (kind, system) == ("response", "default"):
        bank = [turn["text"] for chat in unseen for turn in chat["turns"]]
        (ours,), (plain,) = (model.suggester(bank)(unseen[:1]) for model in (gpu, cpu))
        assert ours["candidates"] == plain["candidates"]
