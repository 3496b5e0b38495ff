"""The commands, as users run them."""

import json
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pyarrow.parquet as pq
import pytest

import dialoguebert
from chats import CASES, DATA, HUB_MODEL, ROOT, needs_public_data, read, read_jsonl, write_jsonl
from dialoguebert.data_contracts.config_file import load_config
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.demo.chats import generate_chats
from dialoguebert.models.kinds.replies import as_questions


def command(*arguments, cwd=None, fails=False):
    done = subprocess.run(
        [sys.executable, "-P", "-m", "dialoguebert", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        check=False,
    )
    assert bool(done.returncode) == fails, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if fails else done.stdout


STARTS = {
    "intent": ["--set", "encoder.size=tiny", "--set", "finetune.epochs=6"],
    "entities": ["--encoder", HUB_MODEL],
    "response": ["--encoder", HUB_MODEL],
}


@pytest.fixture(scope="module")
def train_once(tmp_path_factory):
    @cache
    def train(kind):
        """The kind, a folder that was moved after training, dev questions, and the evaluation on them."""
        folder = tmp_path_factory.mktemp("finetuned")
        write_jsonl(folder / "train.jsonl", generate_chats(200, seed=0, labelled=True))
        dev = list(generate_chats(40, seed=1, labelled=True))
        if kind == "response":
            dev = to_records(as_questions(from_records(dev)))
            dev[0]["answer"] = None
        write_jsonl(folder / "dev.jsonl", dev)
        files = ["--train", "train.jsonl", "--dev", "dev.jsonl", "--out", "first"]
        command("finetune", kind, *files, "--set", "finetune.epochs=3", *STARTS[kind], cwd=folder)
        model = shutil.move(folder / "first", folder / "model")
        return kind, model, folder / "dev.jsonl", dialoguebert.load(model).evaluate(dev)

    return train


@pytest.fixture(params=STARTS)
def finetuned(request, train_once):
    return train_once(request.param)


def test_a_finetuned_model_has_learned(finetuned):
    kind, _, _, evaluation = finetuned
    metric = {"intent": "accuracy", "entities": "micro_f1", "response": "recall_at_10"}[kind]
    assert evaluation.scores[metric] > 50  # chance is 10 at most


def test_evaluate_counts_the_overlap_and_quotes_mistakes_without_personal_data(train_once, tmp_path):
    _, model, dev, _ = train_once("intent")
    odd = {"id": "odd", "turns": [{"text": "[bold]I forgot my password\x1b[2J, mail zoe@corp.io", "intent": "unheard"}]}
    given = write_jsonl(tmp_path / "test.jsonl", [odd, *generate_chats(1, seed=0, labelled=True)])
    found = json.loads(command("evaluate", model, given, dev, "--json", "--abstain", 0.05))
    assert (found["also_in_train"], list(found["baselines"])) == (1, ["majority", "tf-idf"])
    assert found["intervals"]["accuracy"][0] < found["accuracy"] < found["intervals"]["accuracy"][1]
    assert "out_of_scope_recall" in found
    shown = command("evaluate", model, given)
    assert all(part in shown for part in ("[bold]I", "<EMAIL_1>", "`unheard` (1)", "1 test dialogues are in"))
    assert not any(part in shown for part in ("zoe", "\x1b"))


def test_a_tiny_set_keeps_every_label_and_gets_a_card_with_the_spread_of_its_seeds(tmp_path):
    rows = [f"where is parcel {n},late" for n in range(12)] + [f"question {n},<b>rare|{n}" for n in range(12)]
    (tmp_path / "labels.csv").write_text("\n".join(["text,label", *rows]))
    settings = ["--set", "finetune.seeds=2", "--set", "finetune.steps=1000000", "--set", "finetune.minutes=0.02"]
    files = ["--train", "labels.csv", "--encoder", HUB_MODEL, "--out", "model"]
    counts = json.loads(command("finetune", "emotion", *files, *settings, "--json", cwd=tmp_path))
    assert counts["steps"] < 1000000
    assert counts["dev"]["weighted_f1"] == max(counts["seeds"]["scores"])
    assert len(dialoguebert.load(tmp_path / "model").info.head["labels"]) == 13
    card = (tmp_path / "model/README.md").read_text()
    assert all(part in card for part in ("best of 2 seeds", r"\<b\>rare\|3", "| tf-idf |", "learning_rate:"))
    assert not [path for path in (tmp_path / "model").iterdir() if b"where is parcel" in path.read_bytes()]


def test_the_command_and_python_predict_alike(finetuned, tmp_path):
    kind, model, dev, _ = finetuned
    out = tmp_path / ("out.jsonl" if kind == "entities" else "out.parquet")
    command("predict", model, dev, "--out", out)
    assert read(out) == dialoguebert.load(model).predict(read_jsonl(dev))


@pytest.mark.parametrize("kind", ["intent", "response"])
def test_the_command_and_python_embed_alike(train_once, kind, tmp_path):
    _, model, dev, _ = train_once(kind)
    out = tmp_path / {"intent": "out.jsonl", "response": "out.parquet"}[kind]
    command("embed", model, dev, "--out", out)
    written = read_jsonl(out) if kind == "intent" else pq.read_table(out).to_pylist()
    assert [row["id"] for row in written] == [record["id"] for record in read_jsonl(dev)]
    vectors = dialoguebert.load(model).embed(read_jsonl(dev))
    np.testing.assert_allclose([row["embedding"] for row in written], vectors, atol=1e-5)


@needs_public_data
def test_an_independent_scorer_agrees(finetuned, tmp_path):
    kind, model, dev, evaluation = finetuned
    predicted = write_jsonl(tmp_path / "out.jsonl", dialoguebert.load(model).predict(read_jsonl(dev)))
    theirs = json.loads(subprocess.check_output([sys.executable, DATA.parent / "tools/score.py", kind, dev, predicted]))
    assert theirs == {metric: evaluation.scores[metric] for metric in theirs}


def test_a_model_from_a_later_release_or_with_damaged_weights_is_refused(train_once, tmp_path):
    model = shutil.copytree(train_once("intent")[1], tmp_path / "model")
    (model / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(ValueError, match="damaged"):
        dialoguebert.load(model)
    config = json.loads((model / "config.json").read_bytes())
    config["dialoguebert"]["format"] = 2
    (model / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="Upgrade"):
        dialoguebert.load(model)


def test_help_imports_nothing_heavy():
    script = "import sys, dialoguebert.cli; assert not {'numpy', 'pydantic', 'prefect', 'torch'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_init_writes_a_valid_config_and_overwrites_nothing(tmp_path):
    command("init", tmp_path / "new")
    assert list(load_config(tmp_path / "new/pipeline.yaml").tasks) == ["intent"]
    assert (tmp_path / "new/prefect.yaml").read_bytes() == (ROOT / "prefect.yaml").read_bytes()
    assert "exists already" in command("init", tmp_path / "new", fails=True)
    assert "of your own" in command("demo", "--workdir", tmp_path / "new", fails=True)


def test_convert_writes_what_it_read(tmp_path):
    command("convert", CASES / "exports/sharegpt.json", "--out", tmp_path / "out.jsonl")
    assert read_jsonl(tmp_path / "out.jsonl") == read_jsonl(CASES / "exports/clean.jsonl")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "Cannot read pipeline.yaml"),
        ("convert nowhere.csv --out b.jsonl", "nowhere.csv matches no file"),
        ("convert a.jsonl --out b.csv", "must end in .jsonl"),
        ("convert a.jsonl --out a.jsonl", "is also an input"),
        ("convert a.jsonl --out a.jsonl/b.jsonl", "a.jsonl"),
        ("convert empty.csv --out b.jsonl", "No dialogues"),
        ("anonymize a.jsonl --out b.jsonl --set anonymise.deny=x", "Did you mean `anonymize`?"),
        ("finetune intents --train a.jsonl --out m", "Did you mean `intent`?"),
        ("finetune intent --train a.jsonl --out .", "is not a saved model"),
        ("finetune intent --train a.jsonl --out m --set encoder.size=tiny", "0 distinct `intent` labels"),
        ("embed . a.jsonl --out a.jsonl", "is also an input"),
        ("predict . a.jsonl --out b.jsonl", "not a model folder"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(tmp_path, arguments, message):
    write_jsonl(tmp_path / "a.jsonl", generate_chats(20, seed=0))
    (tmp_path / "empty.csv").touch()
    assert message in command(*arguments.split(), cwd=tmp_path, fails=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "empty.csv"]


def test_run_prints_one_json_object(server, tmp_path):
    summary = json.loads(
        command("demo", "--workdir", tmp_path, "--set", "pretrain.steps=0", "--set", "tasks={}", "--json")
    )
    assert [(stage["name"], stage["status"]) for stage in summary["stages"]] == [
        (name, "ran") for name in ("anonymize", "shard", "tokenizer", "encode")
    ]


def test_the_demos_chats_repeat_for_a_seed_and_vary():
    assert list(generate_chats(20, seed=3)) == list(generate_chats(20, seed=3))
    assert len({str(chat["turns"]) for chat in generate_chats(500, seed=3)}) > 495
