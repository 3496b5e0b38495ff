import pytest

from dialoguebert.data_contracts.config_file import load_config
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.training.placement import cluster_for
from dialoguebert.tasks.checks import check_config
from dialoguebert.tasks.stage_names import select_stages


@pytest.fixture
def configure(tmp_path):
    def configure(text, *overrides):
        (tmp_path / "pipeline.yaml").write_text(text, encoding="utf-8")
        return load_config(tmp_path / "pipeline.yaml", overrides)

    (tmp_path / "a.jsonl").touch()
    return configure


def test_paths_start_from_the_config_file(configure, tmp_path):
    config = configure("corpus: logs/\ntasks: {intent: {train: [a.jsonl, 's3://b/c']}}\nencoder: {from: org/model}")
    assert config.workdir == tmp_path / "work"
    assert config.corpus == [str(tmp_path / "logs")]
    assert config.tasks["intent"].train == [str(tmp_path / "a.jsonl"), "s3://b/c"]
    assert config.encoder.source == "org/model"


def test_overrides_beat_the_file_and_tasks_inherit(configure):
    config = configure(
        "\ufeffpretrain:\nfinetune: {epochs: 2}\r\ntasks: {intent: {train: a}, b: {kind: intent, train: a, epochs: 5}}",
        "pretrain.learning_rate=1e-4",
        "finetune.epochs=3",
    )
    assert config.pretrain.learning_rate == 1e-4
    assert [(task.kind, task.epochs) for task in config.tasks.values()] == [("intent", 3), ("intent", 5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pretrain: {step: 3}", "pretrain: there is no setting `step`. Did you mean `steps`?"),
        ("corpos: a", "Did you mean `corpus`?"),
        ("tasks: {intent: {trian: a}}", "tasks.intent: there is no setting `trian`. Did you mean `train`?"),
        ("encoder: {size: huge}", "encoder.size: Input should be 'tiny', 'small' or 'base'"),
        ("seed: 1\nseed: 2", "line 2: not valid YAML .`seed` is set twice"),
        ("pretrain:\n\tsteps: 3", "line 2: not valid YAML"),
        ("- a", "must hold `key: value`"),
        ("tasks: {../x: {kind: intent, train: a}}", "should match pattern"),
        ("pretrain: {batch_size: 2, processes: 4}", "at least `processes`"),
        ("pretrain: {optimizer: lamb, zero_stage: 1}", "lamb needs whole matrices"),
        ("recipe: dialoguebert\npretrain: {zero_stage: 2}", "lamb needs whole matrices"),
        ("recipe: todbert", "recipe: Input should be 'dialoguebert'"),
        ("pretrain: {hostfile: hosts, processes: 2}", "leave `processes` out"),
        ("corpus: a.jsonl\npretrain: {hostfile: hosts}", "pretrain.hostfile: cannot read"),
        ("", "nothing to do"),
        ("corpus: nowhere", "nowhere matches no file"),
        ("tasks: {intnet: {train: a.jsonl}}", "Did you mean `intent`?"),
        ("corpus: a.jsonl\npretrain: {objectives: {ressel: 1}}", "Did you mean `res_sel`?"),
        ("corpus: a.jsonl\nencoder: {from: ./missing}", "There is no folder"),
        ("corpus: a.jsonl\nanonymize: {patterns: {X: '(a'}}", "anonymize.patterns.X .*unclosed group"),
        ("corpus: a.jsonl\nanonymize: {keep: [adress]}", "Did you mean `ADDRESS`?"),
    ],
)
def test_a_mistake_is_named_before_any_work(configure, tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        check_config(configure(text))
    assert not (tmp_path / "work").exists()


def test_stages_are_selected_by_step_or_by_task(configure):
    config = configure("corpus: a.jsonl\ntasks: {intent: {train: a.jsonl}, response: {train: a.jsonl}}")
    assert select_stages(config, only="finetune") == ["finetune:intent", "finetune:response"]
    assert select_stages(config, start="evaluate:intent") == ["evaluate:intent", "promote:intent", "report"]
    assert select_stages(config, start="pretrain") == select_stages(config)[4:]
    with pytest.raises(UserError, match="Did you mean `pretrain`"):
        select_stages(config, only="pretain")


def test_a_recipe_fills_in_only_what_is_left_unsaid(configure):
    paper = configure("recipe: dialoguebert")
    assert (paper.pretrain.optimizer, paper.pretrain.warmup, paper.encoder.size) == ("lamb", 10_000, "base")
    assert paper.pretrain.steps_over(70_000_000) == 2_734_375
    own = configure("recipe: dialoguebert-cls\nencoder: {size: tiny, dropout: }", "pretrain.steps=7")
    assert (own.encoder.size, own.encoder.dropout, own.encoder.pooling) == ("tiny", 0.1, "cls")
    assert own.pretrain.steps_over(70_000_000) == 7
    assert configure("recipe: dstc8").encoder.source
    assert not configure("recipe: dstc8", "encoder.size=tiny").encoder.source


def test_a_hostfile_is_read_as_people_save_it(configure, tmp_path):
    (tmp_path / "hosts").write_text("\ufeff# ours\r\ngpu-1 slots=8 # new\r\n\r\n me@10.0.0.2\tslots=4")
    assert cluster_for(configure("pretrain: {hostfile: hosts}").pretrain).slots == {"gpu-1": 8, "me@10.0.0.2": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no machine"),
        ("a", "line 1"),
        ("a slots=1\na slots=1", "line 2"),
        ("-V slots=1", "line 1"),
        ("a slots=100", "at least 100"),
    ],
)
def test_a_bad_hostfile_is_refused(configure, tmp_path, text, message):
    (tmp_path / "hosts").write_text(text)
    with pytest.raises(UserError, match=message):
        check_config(configure("corpus: a.jsonl\npretrain: {hostfile: hosts}"))
