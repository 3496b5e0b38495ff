"""The commands, as users run them."""

import json
import shutil
import subprocess
import sys
from functools import cache, partial

import numpy as np
import pyarrow.parquet as pq
import pytest

import dialoguebert
from chats import CASES, DATA, HUB_MODEL, ROOT, dialogue, needs_public_data, read, read_jsonl, write_jsonl
from dialoguebert.data_contracts.config_file import load_config
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.demo.chats import generate_channels, generate_chats
from dialoguebert.models.kinds.replies import as_questions
from dialoguebert.models.saving import save_ensemble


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
    assert "leaked" not in done.stderr  # Triton says so on exit, if garbage was left uncollected
    return done.stderr if fails else done.stdout


STARTS = {
    "intent": ["--set", "encoder.size=tiny", "--set", "finetune.epochs=6"],
    "entities": ["--encoder", HUB_MODEL],
    "response": ["--encoder", HUB_MODEL],
    "threads": ["--encoder", HUB_MODEL, "--set", "finetune.seeds=2", "--set", "finetune.ensemble=probabilities"],
}


@pytest.fixture(scope="module")
def train_once(tmp_path_factory):
    @cache
    def train(kind):
        """The kind, a folder that was moved after training, dev questions, and the evaluation on them."""
        folder = tmp_path_factory.mktemp("finetuned")
        generate, count = (
            (generate_channels, 40) if kind == "threads" else (partial(generate_chats, labelled=True), 200)
        )
        write_jsonl(folder / "train.jsonl", generate(count, seed=0))
        dev = list(generate(count // 5, seed=1))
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
    metric = {"intent": "accuracy", "entities": "micro_f1", "response": "recall_at_10", "threads": "link_f1"}[kind]
    assert evaluation.scores[metric] > 50  # chance is far lower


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


def test_an_ensemble_is_one_folder_that_scores_as_it_did_on_dev(train_once, tmp_path):
    _, model, dev, _ = train_once("threads")
    assert len(dialoguebert.load(model).kind.peers) == 1
    member, table = shutil.copytree(model / "members/1", tmp_path / "member"), from_records(read_jsonl(dev))
    for path in model.glob("tokenizer*"):
        shutil.copy(path, member)
    for how, peers in (("vote", 1), ("weights", 0)):
        counts = save_ensemble([member, member], how, table, tmp_path / how)
        loaded = dialoguebert.load(tmp_path / how)
        assert (len(loaded.kind.peers), loaded.kind.votes) == (peers, how == "vote")
        assert loaded.evaluate(table).scores == counts["dev"]
    assert counts["dev"] == dialoguebert.load(member).evaluate(table).scores


def test_suggestions_come_from_the_banks_agents_without_personal_data(train_once, tmp_path):
    _, model, dev, _ = train_once("response")
    bank = write_jsonl(tmp_path / "bank.jsonl", [dialogue("hi", "I wrote to zoe@corp.io", "thanks", "Goodbye!")])
    command("suggest", model, dev, "--bank", bank, "--out", tmp_path / "out.jsonl")
    offered = {
        frozenset(each["text"] for each in record["candidates"]) for record in read_jsonl(tmp_path / "out.jsonl")
    }
    assert offered == {frozenset({"I wrote to <EMAIL_1>", "Goodbye!"})}


def test_the_papers_recipe_learns_outcomes_from_dstc8s_own_file(tmp_path):
    def example(chat):
        said = [{"speaker": turn["role"], "utterance": turn["text"]} for turn in chat["turns"]]
        labels = [
            {"label": turn["outcome"].title(), "position": place}
            for place, turn in enumerate(chat["turns"])
            if turn.get("outcome", "none") != "none"
        ]
        return {"example-id": chat["id"], "messages-so-far": said, "success-labels": labels}

    (tmp_path / "advising.json").write_text(json.dumps([*map(example, generate_chats(100, seed=0, labelled=True))]))
    (tmp_path / "same.csv").write_text("id,text\n1,Yes please.\n1,By all means.\n")
    settings = ["recipe=dstc8", "encoder.size=tiny", "finetune={epochs: 5, batch_size: 8, paraphrases: same.csv}"]
    options = [part for each in settings for part in ("--set", each)]
    counts = json.loads(
        command("finetune", "outcome", "--train", "advising.json", "--out", "model", *options, "--json", cwd=tmp_path)
    )
    evaluation = json.loads(command("evaluate", "model", "advising.json", "--json", cwd=tmp_path))
    assert counts["paraphrased"] > 0
    assert evaluation["micro_f1"] > 50 > evaluation["baselines"]["majority"]["micro_f1"]
    assert dialoguebert.load(tmp_path / "model").info.system == "dstc8"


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
        ("finetune intent --train a.jsonl --out m --set encoder.size=tiny", "`intent` labels, and has 0"),
        ("finetune outcome --train a.jsonl --out m --set finetune.paraphrases=b.csv", "no file"),
        ("finetune outcome --train a.jsonl --out m --set finetune.ensemble=vote", "only `threads` models"),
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
        (name, "ran") for name in ("anonymize", "shard", "tokenizer", "encode", "report")
    ]


def test_the_demos_chats_repeat_for_a_seed_and_vary():
    assert list(generate_chats(20, seed=3)) == list(generate_chats(20, seed=3))
    assert len({str(chat["turns"]) for chat in generate_chats(500, seed=3)}) > 495
