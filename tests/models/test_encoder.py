"""Each fast path against the plain one, gradients too."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from torch.nn import functional as F  # noqa: N812
from transformers import AutoModel, AutoTokenizer

from chats import HUB_MODEL, ROOT, dialogue
from dialoguebert.data_contracts.config import EncoderConfig
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import locate_checkpoint, read_info
from dialoguebert.models.model import Model
from dialoguebert.models.pooling import KERNELS, ConvolutionPooler
from dialoguebert.models.tokenizer import DialogueTokenizer, adopt_tokenizer


def pack(encoder, dialogues, causal=False):
    tokenized = encoder.tokenizer.tokenize(dialogues)
    return encoder.packer(512).pack(
        tokenized, np.arange(len(tokenized.roles)), tokenized.dialogue_offsets, causal=causal
    )


def plain_pool(pooler, hidden):
    """The paper's pooler on one dialogue, as one would first write it."""
    kernels = zip(pooler.taps.split(KERNELS), pooler.bias, strict=True)
    outputs = [
        F.conv1d(F.pad(hidden.T, ((len(taps) - 1) // 2, len(taps) // 2)), taps.T[:, None], bias, groups=len(bias))
        for taps, bias in kernels
    ]
    return F.layer_norm(torch.cat(outputs, dim=1).max(dim=1).values, hidden.shape[1:])


def plain_forward(encoder, packed):
    """One dialogue through stock attention."""
    ids, roles, turns = map(torch.from_numpy, (packed.input_ids, packed.role_ids, packed.turn_ids))
    embeddings = encoder.backbone.get_input_embeddings()(ids) + encoder.roles(roles) + encoder.turns(turns)
    mask = torch.where(turns[:, None] >= turns, 0.0, -torch.inf)[None, None] if packed.causal else None
    return encoder.backbone(inputs_embeds=embeddings[None], attention_mask=mask).last_hidden_state[0]


def gradients(module, *outputs):
    module.zero_grad()
    generator = torch.Generator().manual_seed(1)
    sum((output * torch.randn(output.shape, generator=generator)).sum() for output in outputs).backward()
    return {name: weight.grad.clone() for name, weight in module.named_parameters() if weight.requires_grad}


def save(encoder, folder):
    encoder.save(folder, {f"encoder.{name}": weight for name, weight in encoder.state_dict().items()}, encoder.info)


@pytest.mark.parametrize("causal", [False, True])
def test_a_packed_batch_gives_the_outputs_and_gradients_of_its_dialogues_alone(encoder, chats, causal):
    dialogues = from_records([dialogue(""), dialogue("hi", "hello"), *chats.slice(0, 6).to_pylist()])
    packed = pack(encoder, dialogues, causal)
    hidden = encoder(packed)
    pooled = encoder.pool(hidden, packed.sequence_offsets)
    fast = gradients(encoder, hidden, pooled)

    encoder.backbone.set_attn_implementation("eager")
    alone = [plain_forward(encoder, pack(encoder, dialogues.slice(n, 1), causal)) for n in range(8)]
    plain_hidden, plain_pooled = torch.cat(alone), torch.stack([plain_pool(encoder.pooler, each) for each in alone])
    torch.testing.assert_close(hidden, plain_hidden, atol=2e-5, rtol=1e-4)
    torch.testing.assert_close(pooled, plain_pooled, atol=2e-5, rtol=1e-4)
    for name, plain in gradients(encoder, plain_hidden, plain_pooled).items():
        torch.testing.assert_close(fast[name], plain, atol=1e-4 * max(1, plain.abs().max()), rtol=0, msg=name)


def test_the_pooler_reads_only_its_spans_with_or_without_gradients():
    pooler, hidden = ConvolutionPooler(8), torch.randn(60, 8)
    starts, lengths = np.array([0, 1, 30]), np.array([1, 25, 30])
    expected = torch.stack(
        [plain_pool(pooler, hidden[start:][:length]) for start, length in zip(starts, lengths, strict=True)]
    )
    torch.testing.assert_close(pooler(hidden, starts, lengths), expected, atol=1e-4, rtol=0)
    with torch.no_grad():
        torch.testing.assert_close(pooler(hidden, starts, lengths), expected, atol=1e-4, rtol=0)


def test_a_warm_start_equals_its_source(tmp_path):
    source = locate_checkpoint(HUB_MODEL)
    adopt_tokenizer(source, tmp_path)
    encoder = DialogueEncoder.create(EncoderConfig(), DialogueTokenizer(tmp_path), source)
    ours = encoder(pack(encoder, from_records([dialogue("My kettle leaks.", "Sorry!")])))
    inputs = AutoTokenizer.from_pretrained(source)("My kettle leaks.", "Sorry!", return_tensors="pt")
    theirs = AutoModel.from_pretrained(source)(inputs.input_ids).last_hidden_state[0]
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["roberta", "xlm-roberta", "distilbert", "modernbert"])
def test_other_backbones_pack_and_reload_exactly(kind, tokenizer, chats, tmp_path):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=0, local_attention=8, **sizes
    )
    source = AutoModel.from_config(config).eval()
    source.save_pretrained(tmp_path / "source")
    encoder = DialogueEncoder.create(EncoderConfig(), tokenizer, tmp_path / "source")
    packed = pack(encoder, chats.slice(0, 3))
    alone = [
        source(torch.from_numpy(pack(encoder, chats.slice(n, 1)).input_ids)[None]).last_hidden_state[0]
        for n in range(3)
    ]
    torch.testing.assert_close(encoder(packed), torch.cat(alone), atol=1e-4, rtol=0)
    save(encoder, tmp_path)
    assert torch.equal(DialogueEncoder.load(tmp_path, tokenizer, read_info(tmp_path))(packed), encoder(packed))


def test_plain_transformers_opens_a_saved_encoder_with_the_same_ids_and_vectors(encoder, chats, tmp_path):
    save(encoder, tmp_path)
    model, loading = AutoModel.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(loading.values())
    lone = pack(encoder, from_records([dialogue("My kettle leaks.")]))
    inputs = AutoTokenizer.from_pretrained(tmp_path)("My kettle leaks.", return_tensors="pt")
    assert inputs.input_ids[0].tolist() == lone.input_ids.tolist()
    torch.testing.assert_close(model(**inputs).last_hidden_state[0], encoder(lone), atol=1e-4, rtol=0)

    packed = pack(encoder, chats.slice(0, 1))
    ids, types = torch.from_numpy(packed.input_ids), torch.from_numpy(4 * packed.turn_ids + packed.role_ids)
    torch.testing.assert_close(
        model(ids[None], token_type_ids=types[None]).last_hidden_state[0], encoder(packed), atol=1e-4, rtol=0
    )
    assert torch.equal(DialogueEncoder.load(tmp_path, encoder.tokenizer, read_info(tmp_path))(packed), encoder(packed))


@pytest.mark.parametrize("causal", [False, True])
def test_the_manuals_way_through_plain_transformers_gives_our_ids_and_vectors(encoder, tmp_path, causal):
    encoder.info = encoder.info.model_copy(update={"causal": causal})
    save(encoder, tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pretraining.md").read_text("utf-8"), re.DOTALL)
    names = {"folder": tmp_path}
    exec("".join(example for example in examples if "dialoguebert.load" not in example), names)
    packed = pack(encoder, from_records([dialogue(*(text for _, text in names["turns"]))]), causal)
    assert names["ids"] == packed.input_ids.tolist()
    torch.testing.assert_close(names["vectors"][0], encoder(packed), atol=1e-4, rtol=0)


def test_a_dialogues_vector_covers_all_of_it_and_nothing_else(encoder, chats):
    model, filler = Model(encoder.eval(), None, Path()), ["where is my parcel"] * 200
    long = [dialogue(*filler), dialogue("cancel it", *filler[1:]), dialogue(*filler[:-1], "cancel it")]
    dialogues = [dialogue(""), *long, *chats.slice(0, 5).to_pylist()]
    vectors = model.embed(dialogues)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(vectors, np.concatenate([model.embed([each]) for each in dialogues]), atol=1e-5)
    assert (np.abs(vectors[2:4] - vectors[1]).max(axis=1) > 1e-4).all()
    assert model.embed([]).shape == (0, encoder.width)
