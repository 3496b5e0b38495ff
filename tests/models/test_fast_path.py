"""What makes a GPU fast, against the plain way. Without a GPU, the parts that a CPU can show."""

from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers
from torch.nn.attention.flex_attention import create_block_mask
from torch.utils._python_dispatch import TorchDispatchMode

from dialoguebert.data_contracts.config import EncoderConfig, PretrainConfig
from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.models.attention import block_mask
from dialoguebert.models.bpe import train_bpe
from dialoguebert.models.corpus import write_encoded
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.pretraining import Pretraining
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.launch import launch
from dialoguebert.models.training.meter import Meter
from dialoguebert.models.training.placement import Local

ON_GPU = torch.cuda.is_available()
needs_gpu = pytest.mark.skipif(not ON_GPU, reason="there is no GPU")


@pytest.fixture(scope="module")
def tokenizer(chats, tmp_path_factory):
    """Made without the data stages' libraries, which a GPU box may lack."""
    folder, texts = tmp_path_factory.mktemp("tokenizer"), flatten(chats["turns"])[0].field("text").to_pylist()
    train_bpe(Counter(" ".join(texts).split()), 900, [], folder)
    return DialogueTokenizer(folder)


@pytest.fixture
def make_job(tokenizer, chats, tmp_path_factory):
    shard = tmp_path_factory.mktemp("corpus") / "0.arrow"
    write_encoded(tokenizer.tokenize(chats).to_arrow(), shard)
    return lambda **settings: PretrainJob(
        seed=0,
        encoder=EncoderConfig(size="tiny"),
        tokenizer=tokenizer.folder,
        start=None,
        scratch=tmp_path_factory.mktemp("scratch"),
        out=tmp_path_factory.mktemp("out"),
        settings=PretrainConfig(batch_size=8, objectives=dict.fromkeys(OBJECTIVES, 1), **settings),
        shards=[shard],
        skipped=None,
    )


def pack(encoder, dialogues, causal):
    tokenized = encoder.tokenizer.tokenize(dialogues)
    return encoder.packer(512).pack(
        tokenized, np.arange(len(tokenized.roles)), tokenized.dialogue_offsets, causal=causal
    )


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("count", [1, 7, 30])
def test_the_block_mask_lists_the_blocks_that_a_dense_mask_would(encoder, chats, causal, count):
    packed = pack(encoder, chats.slice(0, count), causal)
    sequence, turn = torch.from_numpy(np.cumsum(packed.position_ids == 0)), torch.from_numpy(packed.turn_ids)

    def sees(_row, _head, query, key):
        return (sequence[query] == sequence[key]) & ((turn[key] <= turn[query]) | (not causal))

    plain = create_block_mask(sees, None, None, len(packed), len(packed), "cpu")
    assert torch.equal(block_mask(packed, torch.empty(0)).to_dense(), plain.to_dense())


@pytest.fixture(params=["bert", "modernbert"])
def plain_and_compiled(request, encoder, tmp_path):
    if request.param == "modernbert":  # it has a sliding window
        sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
        config = transformers.ModernBertConfig(vocab_size=1000, pad_token_id=0, local_attention=8, **sizes)
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
        encoder = DialogueEncoder.create(EncoderConfig(), encoder.tokenizer, tmp_path)
    torch.compiler.reset()
    compiled = deepcopy(encoder.to("cuda" if ON_GPU else "cpu"))
    compiled.compile_layers(block_sparse=True, fullgraph=True, backend="inductor" if ON_GPU else "eager")
    return encoder, compiled


def test_compiled_block_sparse_attention_equals_stacks_at_any_length_without_compiling_again(plain_and_compiled, chats):
    plain, compiled = plain_and_compiled
    for count, causal in [(3, True), (5, False), (6, True), (8, False)]:
        packed = pack(plain, chats.slice(0, count), causal)
        with torch.no_grad(), torch.compiler.set_stance("fail_on_recompile" if count > 5 else "default"):
            torch.testing.assert_close(compiled(packed), plain(packed), atol=2e-4, rtol=0)


def gradients(encoder, packed):
    encoder(packed).sin().mean().backward()
    return {name: weight.grad for name, weight in encoder.named_parameters()}


@needs_gpu
@pytest.mark.parametrize("causal", [False, True])
def test_compiled_block_sparse_attention_has_the_same_gradients(plain_and_compiled, chats, causal):
    packed = pack(plain_and_compiled[0], chats.slice(0, 9), causal)
    torch.testing.assert_close(*(gradients(each, packed) for each in plain_and_compiled), atol=1e-5, rtol=1e-2)


def test_layers_compiled_around_stacks_have_the_same_gradients(encoder, chats):
    torch.compiler.reset()
    compiled, packed = deepcopy(encoder), pack(encoder, chats.slice(0, 4), causal=True)
    compiled.compile_layers(block_sparse=False, backend="aot_eager")
    torch.testing.assert_close(gradients(compiled, packed), gradients(encoder, packed))


class HostReads(TorchDispatchMode):
    """Notes the operations whose result's shape or Python value depends on a tensor's content."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags)
        by_numbers = operation is torch.ops.aten.index.Tensor and all(
            index is None or index.dtype != torch.bool for index in arguments[1]
        )
        if tags and not by_numbers:
            self.found.append(operation)
        return operation(*arguments, **options or {})


@pytest.fixture(scope="module")
def one_rank(tmp_path_factory):
    from dialoguebert.models.training.engine import join_ranks

    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1"}.items():
            patch.setenv(name, value)
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            patch.setenv(name, "lo")
        join_ranks(f"file://{tmp_path_factory.mktemp('ranks')}/ranks")
        yield
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize("optimizer", ["muon", "adamw", "lamb"])
def test_a_step_never_waits_for_the_device(make_job, one_rank, optimizer):
    from dialoguebert.models.training.engine import start_engine
    from dialoguebert.models.training.loop import take_step

    program = Pretraining(make_job(optimizer=optimizer))
    engine, meter = start_engine(program.module, program.plan), Meter()
    for step in range(1, 4):  # these may compile
        take_step(engine, 0, step, 1e-3, [program.batch(step)], meter)
    if ON_GPU:
        torch.cuda.set_sync_debug_mode("error")
        try:
            take_step(engine, 0, 4, 1e-3, [program.batch(4)], meter)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    else:
        with HostReads() as reads:
            take_step(engine, 0, 4, 1e-3, [program.batch(4)], meter)
        assert reads.found == []
    assert meter.read()["dialogues"] == 32


@needs_gpu
def test_the_default_gpu_run_learns_as_a_plain_one_does(make_job):
    fast, plain = (
        launch(make_job(steps=100, **settings), Local(), lambda event: None)["result"]["validation"]["loss"]
        for settings in ({}, {"compile": False, "precision": "fp32", "loader_workers": 0})
    )
    assert fast == pytest.approx(plain, rel=0.1, abs=0.05)
