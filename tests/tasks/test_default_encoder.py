import polars as pl
import pyarrow.parquet as pq
import pytest

from dialoguebert.data_contracts.config_file import validated
from dialoguebert.tasks.default_encoder import CHINESE, ENGLISH, MULTILINGUAL, default_encoder, encoder_for

IN_ENGLISH = ["my kettle leaks, can you help?", "ok", "thx", "I ordered it from Bosch in Berlin", "12345"]
IN_CHINESE = ["我的水壶漏水了", "好", "iPhone 可以退货吗"]
IN_GERMAN = ["Mein Wasserkocher ist undicht", "ok", "Kann ich die Bestellung noch stornieren?"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (IN_ENGLISH, ENGLISH),
        (IN_ENGLISH * 20 + IN_GERMAN, ENGLISH),
        (IN_CHINESE, CHINESE),
        (IN_GERMAN, MULTILINGUAL),
        (["¿Dónde está mi pedido?", "Je veux annuler ma commande"], MULTILINGUAL),
        (["注文をキャンセルしたいです", "返金"], MULTILINGUAL),
        (["Привет"], MULTILINGUAL),
        (IN_ENGLISH + IN_CHINESE, MULTILINGUAL),
        (["", "1"], ENGLISH),
    ],
)
def test_the_encoder_follows_the_language(texts, expected):
    assert encoder_for(pl.Series(texts)) == expected


@pytest.mark.parametrize(
    "own",
    [{"encoder": {"size": "small"}}, {"encoder": {"from": "x"}}, {"tokenizer": {"vocab_size": 900}}, {"corpus": "x"}],
)
def test_a_config_with_an_encoder_of_its_own_gets_no_default(own, chats, tmp_path, monkeypatch):
    monkeypatch.setattr("dialoguebert.tasks.default_encoder.locate_checkpoint", str)
    pq.write_table(chats, path := tmp_path / "train.parquet")
    tasks = {"tasks": {"intent": {"train": "x"}}}
    assert default_encoder(validated(tasks), [path]) == ENGLISH
    assert default_encoder(validated(tasks | own), [path]) is None
