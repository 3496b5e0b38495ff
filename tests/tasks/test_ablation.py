import pytest

from dialoguebert.data_contracts.config_file import validated
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.ablation import ROWS, check_ablation, results, variant

SETTINGS = {"corpus": "logs", "encoder": {"size": "tiny"}, "tasks": {"intent": {"train": "a"}}}


def test_rows_differ_in_their_objectives_and_share_the_rest():
    config = validated(SETTINGS | {"seed": 5})
    rows = {row: variant(config, row, 2) for row in ROWS}
    assert set(config.ablate.rows) <= set(rows)
    assert {(row.encoder.size, row.pretrain.optimizer, row.seed) for row in rows.values()} == {("tiny", "auto", 7)}
    assert [row for row, own in rows.items() if not own.pretrains] == ["none"]
    assert [set(rows[row].pretrain.objectives) for row in ("mlm", "msm")] == [{"mlm"}, {"mlm", "msm"}]
    assert (rows["tod-bert"].encoder.pooling, rows["tod-bert"].pretrain.look_ahead) == ("cls", True)


def test_the_table_has_the_finished_rows_with_their_spread_and_share_of_errors_saved():
    scores = {"none": [58, 60, 62], "all": [69, 70, 71], "mlm": [65]}
    counts = {
        f"trial:{row}:intent:{seed}": {"dev": {"accuracy": score, "macro_f1": 0}}
        for row, own in scores.items()
        for seed, score in enumerate(own)
    }
    table = [
        (row["row"], row["mean"], row["deviation"], row["fewer_errors"]) for row in results(validated(SETTINGS), counts)
    ]
    assert table == [("none", 60, 2, 0), ("all", 70, 1, 25)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": {}}, "`tasks` to score"),
        ({"corpus": []}, "needs a `corpus`"),
        ({"ablate": {"rows": ["todbert"]}}, "`tod-bert`"),
    ],
)
def test_an_ablation_that_cannot_work_is_refused(change, message):
    with pytest.raises(UserError, match=message):
        check_ablation(validated(SETTINGS | change))
