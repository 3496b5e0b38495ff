import bz2
import csv
import gzip
import io
import json
import lzma
import random
from compression import zstd

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chats import CASES, DATA, dialogue, needs_public_data, read, read_jsonl, reader_of, write_jsonl
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.reading import grouping, json_files, lines, spill, spreadsheets
from dialoguebert.tasks.reading.reader import readable_sources
from dialoguebert.tasks.writing import write_dialogues

EXPORTS = CASES / "exports"
CLEAN = read_jsonl(EXPORTS / "clean.jsonl")
with (EXPORTS / "messages.csv").open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.reader(file))


def said(records):
    return {record["id"]: [(turn.get("role"), turn["text"]) for turn in record["turns"]] for record in records}


def texts(records):
    return [[turn["text"] for turn in record["turns"]] for record in records]


def as_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("path", sorted(EXPORTS.iterdir()), ids=lambda path: path.name)
def test_every_export_gives_the_clean_dialogues(path):
    assert said(read(path)) == said(CLEAN)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", as_csv(ROWS, delimiter="\t").encode("utf-16")),
        ("a.TSV", as_csv(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL)),
        ("a.csv", as_csv(ROWS).encode("gb18030")),
        ("a.csv", "sep=|\n" + as_csv(ROWS, delimiter="|")),
        ("a.csv", as_csv([[*row, ""] for row in ROWS], lineterminator="\r")),
        ("a.csv", as_csv([["Ticket ID", " Created At", "Author Type", "Message Body "], *ROWS[:0:-1]])),
        ("a.csv", as_csv(ROWS[:9]) + "\ufeff" + as_csv([ROWS[0], *ROWS[9:]])),
        ("a.csv.gz", gzip.compress(as_csv(row[::-1] for row in ROWS).encode())),
        ("a.json", json.dumps(CLEAN)),
        ("a.json", json.dumps({"count": 6, "conversations": CLEAN}, indent=2).encode("utf-16")),
        ("a.json", "\n".join(map(json.dumps, CLEAN))),
        ("a.jsonl", "\ufeff" + "\r\n\r\n".join(json.dumps(record, indent=1) for record in CLEAN)),
        ("a.json", json.dumps({"messages": [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]})),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_other_ways_of_saving_give_the_same(saved, name, content):
    assert said(read(saved(name, content))) == said(CLEAN)


@pytest.mark.parametrize(("ending", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_a_compressed_file_is_read_and_a_broken_one_is_named(saved, ending, codec):
    plain = as_csv(ROWS).encode()
    assert said(read(saved(f"a.csv.{ending}", codec.compress(plain)))) == said(CLEAN)
    for broken in (codec.compress(plain)[:-30], plain):
        with pytest.raises(UserError, match=f"a.csv.{ending} is cut short, or is not"):
            read(saved(f"a.csv.{ending}", broken))


@pytest.mark.parametrize(
    ("text", "encoding"), [("don’t pay £5 for café", "cp1252"), ("我要退款", "gbk"), ("é", "utf-8")]
)
def test_what_excel_saves_is_decoded_also_when_the_first_accent_comes_late(saved, text, encoding):
    path = saved("a.csv", ("text\n" + "plain words\n" * 30_000 + text).encode(encoding))
    assert texts(read(path))[-1] == [text]


def test_a_wrong_encoding_is_named_and_can_be_overridden(saved):
    path = saved("a.csv", "text\nЗдравствуйте".encode("cp1251"))
    assert texts(read(path, encoding="cp1251")) == [["Здравствуйте"]]
    with pytest.raises(UserError, match=r"read\.encoding"):
        read(path, encoding="utf-8")
    with pytest.raises(ValueError, match="unknown encoding"):
        read(path, encoding="utf-9")


message = st.text(st.sampled_from("a é🙏,;\"'\n\t=\\\u2028\x85\x00"), max_size=8) | st.sampled_from(
    ["null", "NA", "=1+1", "007", "1.50"]
)


@given(st.lists(st.lists(message, min_size=1, max_size=3), min_size=1, max_size=3))
def test_text_stays_exactly_as_typed(tmp_path_factory, dialogues):
    folder, records = (
        tmp_path_factory.mktemp("text"),
        [dialogue(*each, id="0" * n + "7") for n, each in enumerate(dialogues)],
    )
    rows = [[record["id"], turn["role"], turn["text"]] for record in records for turn in record["turns"]]
    (folder / "a.csv").write_bytes(as_csv([["id", "role", "text"], *rows]).encode())
    for name in ("a.jsonl", "a.jsonl.gz", "a.parquet"):
        write_dialogues([from_records(records)], folder / name)
    assert all(read(path) == records for path in folder.iterdir())


def test_every_field_survives_writing_and_reading(tmp_path):
    turn = {
        "speaker": "a",
        "time": "09:14",
        "text": 'a,"role":null',
        "intent": "1",
        "entities": [],
        "reply_to": [0],
        "confidence": 0.5,
    }
    records = [
        {"id": "1", "turns": [turn, {"text": ""}], "candidates": [{"text": "b"}], "answer": None, "scores": [-1.5]},
        dialogue("c"),
    ]
    for name in ("a.jsonl", "a.parquet"):
        write_dialogues([from_records(records)], tmp_path / name)
        assert read(tmp_path / name) == records
    assert read_jsonl(tmp_path / "a.jsonl") == records


def test_json_types_may_change_between_lines(saved):
    content = (
        '{"id": 123456789012345678901, "meta": 1, "turns": [{"text": 1.50, "intent": 3}]}\n'
        '{"id": "b", "meta": [{}], "messages": [{"role": "tool", "content": null}, '
        '{"content": [{"text": "x\\ud83d"}, {}]}]}\n'
        '{"dialog": ["hi", "hello"]}'
    )
    assert read(saved("a.jsonl", content)) == [
        {"id": "123456789012345678901", "turns": [{"text": "1.50", "intent": "3"}]},
        {"id": "b", "turns": [{"role": "system", "text": ""}, {"text": "x?"}]},
        {"id": "3", "turns": [{"text": "hi"}, {"text": "hello"}]},
    ]


def test_a_json_array_is_streamed_across_blocks_and_must_be_whole(saved, monkeypatch):
    monkeypatch.setattr(json_files, "BLOCK", 7)
    content = json.dumps(CLEAN, indent=1)
    assert read(saved("a.json", content)) == CLEAN
    for broken in (content[:-1], content[:-40], content.replace('"7"', "seven")):
        with pytest.raises(UserError, match=r"a\.json, line \d+: the JSON is broken"):
            read(saved("a.json", broken))


def test_grouping_on_disk_equals_grouping_in_memory(saved, monkeypatch):
    rows = [[f"c{n % 97}", n, "agent", f"line {n}\nnext"] for n in range(3000)]
    random.Random(0).shuffle(rows)
    path = saved("a.csv", as_csv([["chat_id", "turn", "role", "text"], *rows]))
    in_memory = read(path)
    for module, name, value in (
        (spill, "MEMORY_BYTES", 9000),
        (spreadsheets, "CHUNK_ROWS", 100),
        (grouping, "CHUNK_ROWS", 20),
    ):
        monkeypatch.setattr(module, name, value)
    assert read(path) == in_memory
    assert max(map(len, reader_of(path))) == 1
    assert [record["id"] for record in in_memory] == list(dict.fromkeys(row[0] for row in rows))
    assert texts(in_memory)[0] == [f"line {n}\nnext" for n in range(int(rows[0][0][1:]), 3000, 97)]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2026-03-09T10:00:00+02:00", "2026-03-09T09:00:00Z"),
        ("2026-03-09 9:58", "2026-03-09 10:01:05 UTC"),
        ("2026/3/9 9:58", "2026年3月10日 08:00"),
        ("3/9/2026 11:58 AM", "3/9/2026 1:01 PM"),
        ("31.01.2026 23:59", "01.02.2026 00:01"),
        ("12/31/25 23:59", "1/1/26 0:01"),
        ("9 Mar 2026 09:58", "Apr 1, 2026, 9:00 AM"),
        ("Tue Oct 31 22:10:47 +0000 2017", "Wed Nov 01 01:00:00 +0000 2017"),
        ("Sun, 8 Mar 2026 09:58:00 +0000", "Monday, March 9th, 2026 at 9:00am"),
        ("2026/3/9 上午11:58:00", "2026年3月9日 下午 1:01"),
        ("31.12.1999 23:59", "13-01-2000 00:01"),
        ("999999999", "1771337035"),
        ("1771337035419", "1771337036"),
        ("46090.4", "46090.45"),
        ("9:58", "10:01:30"),
        ("23:59", "00:01"),
    ],
)
def test_messages_are_ordered_by_time(saved, earlier, later):
    rows = [["id", "time", "text"], ["1", later, "b"], ["1", earlier, "a"]]
    assert texts(read(saved("a.csv", as_csv(rows)))) == [["a", "b"]]


def test_an_order_that_depends_on_day_or_month_first_is_asked_for(saved):
    path = saved("a.csv", "id,date,time,text\n1,01/02/2026,09:00,a\n1,02/01/2026,09:00,b\n")
    with pytest.raises(UserError, match=r"line 2.*read\.time_format"):
        read(path)
    assert texts(read(path, time_format="%d/%m/%Y %H:%M")) == [["b", "a"]]


def test_with_no_time_column_the_files_order_holds(saved):
    path = saved("a.csv", "id,date,text\n1,today,a\n1,last week,b\n")
    assert texts(read(path, columns={"time": ""})) == [["a", "b"]]


def test_a_newest_first_export_is_reversed_within_a_minute_too(saved):
    assert texts(read(saved("a.csv", "id,time,text\n1,10:01,c\n1,10:00,b\n1,10:00,a\n"))) == [["a", "b", "c"]]


def test_tweets_are_threaded_by_their_reply_ids(saved):
    content = (
        "tweet_id,author_id,inbound,text,response_tweet_id,in_response_to_tweet_id\n"
        '3,115712,True,thanks,,2.0\n9,9,True,alone,,404\n2,shop,False,sorry,3,1\n1,115712,True,it leaks,"2,4",\n'
    )
    thread, alone = read(saved("a.csv", content))
    assert said([thread]) == {"1": [("customer", "it leaks"), ("agent", "sorry"), ("customer", "thanks")]}
    assert [turn["reply_to"] for turn in thread["turns"]] == [[0], [0], [1]]
    assert alone == {"id": "9", "turns": [{"role": "customer", "speaker": "9", "text": "alone"}]}


def test_a_loop_of_replies_ends(saved):
    assert len(read(saved("a.csv", "id,parent_id,text\n1,2,a\n2,1,b\n3,3,c\n"))) == 2


def test_labelled_texts_are_one_turn_each_and_a_bare_label_serves_the_task(saved):
    path = saved("a.csv", "Text,Label\nhi, greet \nbye,\n")
    assert read(path) == [
        {"id": "2", "turns": [{"text": "hi", "intent": "greet"}]},
        {"id": "3", "turns": [{"text": "bye"}]},
    ]
    assert to_records(next(iter(reader_of(path, "emotion"))))[0]["turns"][0]["emotion"] == "greet"


def test_unusual_names_are_listed_and_can_be_mapped(saved):
    path = saved("a.csv", "vorgang,side,said,email\n" + "1,Kunde,hi,a@example.com\n1,Berater,hello,\n" * 2)
    with pytest.raises(UserError, match=r"columns are `vorgang`, `side`, `said`, `email`. Set `read.columns.text`"):
        read(path)
    with pytest.raises(UserError, match=r"Set `read.columns.id`"):
        read(path, columns={"text": "said"})
    with pytest.raises(UserError, match=r"Unknown roles: Kunde, Berater.*read.roles.Kunde"):
        read(path, columns={"text": "said", "id": "Vorgang"})
    roles = {"kunde": "customer", "Berater": "agent"}
    assert read(path, columns={"text": "said", "id": "Vorgang"}, roles=roles) == [
        dialogue("hi", "hello", "hi", "hello")
    ]


def test_two_likely_columns_are_not_guessed_between(saved):
    with pytest.raises(UserError, match=r"`text` could be any of `message`, `body`.*read.columns.text=message"):
        read(saved("a.csv", "id,message,body\n1,a,b\n"))


def test_a_missing_header_is_not_quoted(saved):
    with pytest.raises(UserError, match="header row") as error:
        read(saved("a.csv", "17,customer,I am Ada Okafor\n"))
    assert "Okafor" not in str(error.value)


def test_bad_rows_are_counted_by_line_and_reason(saved):
    good = "1,agent,fine\n"
    bad = [
        '1,agent,"two\nlines",extra\n',
        ",agent,no id\n",
        "1,boss,a\n",
        "1\n",
        "1.23457E+17,agent,a\n",
        '1,agent,"open\nquote',
    ]
    reader = reader_of(saved("a.csv", "id,role,text\n" + good * 200 + "".join(bad)))
    assert [len(record["turns"]) for table in reader for record in to_records(table)] == [200]
    reasons = ["more cells", "id is missing", "role is not known", "no text", "rounded the id", "quote", "quote"]
    assert reader.rejected["line"].to_list() == [202, *range(204, 210)]
    assert all(part in reason for part, reason in zip(reasons, reader.rejected["reason"], strict=True))
    assert reader.rows == 207


def test_a_bad_record_is_rejected_whole(saved):
    bad = [
        "{broken",
        "[1]",
        '{"turns": []}',
        '{"turns": [{"text": "a"}, {}]}',
        '{"turns": [{"text": "a", "entities": 3}]}',
        '{"turns": [{"text": "a", "reply_to": [4]}]}',
    ]
    path = saved("a.jsonl", "\n".join([json.dumps(dialogue("hi")), *bad]))
    reader = reader_of(path, max_rejected=1)
    assert sum(map(len, reader)) == 1
    assert reader.rejected["line"].to_list() == [2, 3, 4, 5, 6, 7]
    with pytest.raises(UserError, match=r"6 of 7:\n  line 2: the line is not valid JSON"):
        read(path)


@pytest.mark.parametrize("name", ["messages.parquet", "messages.xlsx", "dialogues.jsonl.gz"])
def test_a_file_cut_short_is_named(saved, name):
    with pytest.raises(UserError, match=name):
        read(saved(name, (EXPORTS / name).read_bytes()[:-30]))


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl", "a.txt", "a.conll"])
def test_an_empty_file_holds_no_dialogues(saved, name):
    assert read(saved(name, "")) == read(saved(name, "\n\n")) == []


def test_input_past_the_limits_is_refused(saved, monkeypatch):
    reader = reader_of(saved("a.jsonl", "\n".join(json.dumps(dialogue(text)) for text in ("a" * 1_000_001, "a"))))
    assert sum(map(len, reader)) == 1
    assert "longer than 1,000,000" in reader.rejected["reason"][0]
    monkeypatch.setattr(lines, "MAX_RECORD_CHARACTERS", 1000)
    with pytest.raises(UserError, match=r"Line 1 of .*a\.jsonl is longer"):
        read(reader.input.source.path)


def test_dstc8_examples_keep_their_answers_and_outcomes(saved):
    options = [{"candidate-id": "X", "utterance": "no"}, {"candidate-id": "Y", "utterance": "yes"}]
    messages = [{"speaker": "student", "utterance": "a"}, {"speaker": "advisor", "utterance": "b"}]
    examples = [
        {
            "example-id": 0,
            "messages-so-far": messages,
            "options-for-next": options,
            "options-for-correct-answers": options[1:],
        },
        {
            "example-id": 1,
            "messages-so-far": [{"speaker": "ann", "date": "2008-07-14", "time": "15:40", "utterance": "c"}],
            "options-for-next": options,
            "options-for-correct-answers": [],
        },
        {"example-id": 2, "messages-so-far": messages, "success-labels": [{"label": "Accept", "position": 1}]},
    ]
    answered, unanswerable, decided = read(saved("a.json", json.dumps(examples, indent=2)))
    assert answered == dialogue("a", "b", id="0", candidates=[{"text": "no"}, {"text": "yes"}], answer=1)
    assert unanswerable["answer"] is None
    assert unanswerable["turns"] == [{"speaker": "ann", "time": "2008-07-14 15:40", "text": "c"}]
    assert [turn["outcome"] for turn in decided["turns"]] == ["none", "accept"]


def test_conll_tags_become_character_spans(saved):
    content = "-DOCSTART- -X- O\n\nNew NNP B-city\nYork NNP I-city\nRome NNP B-city\n# SYM O\n\t\nAl\tI-name\n"
    first, second = (record["turns"][0] for record in read(saved("a.txt", content)))
    assert first["text"] == "New York Rome #"
    assert [(span["start"], span["end"]) for span in first["entities"]] == [(0, 8), (9, 13)]
    assert second["entities"] == [{"start": 0, "end": 2, "label": "name"}]


def test_irc_links_count_every_line_from_zero(saved):
    saved("day.annotation.txt", "1 1 -\n1 3 -\n4 3 -\n")
    log = saved(
        "day.ascii.txt", "=== ann has joined\n[03:01] <ann> a\rb\x0c\u2028c\n\n[03:02]  * bob waves\n[03:02] <ann>\n"
    )
    (record,) = read(log.parent)
    assert record["id"] == "day"
    assert texts([record]) == [["=== ann has joined", "a\rb\x0c\u2028c", "", "waves", ""]]
    assert [turn.get("reply_to") for turn in record["turns"]] == [None, [1], None, [1], [3]]


def test_folders_globs_and_urls_find_each_file_once(saved, tmp_path, caplog):
    for name in (
        "logs/a.csv",
        "logs/old/b [1].csv",
        "logs/~$a.xlsx",
        "logs/.git/c.json",
        "logs/README.txt",
        "logs/license renewals.csv",
        "logs/photo.png",
        "logs/work/d.parquet",
    ):
        saved(name, "text\nhi\n")
    found = readable_sources(
        [f"{tmp_path}/logs", f"{tmp_path}/logs/*.csv", f"{tmp_path}/logs/old/b [1].csv"], avoid=tmp_path / "logs/work"
    )
    assert [source.plain_name.name for source in found] == ["a.csv", "license renewals.csv", "b [1].csv"]
    assert "photo.png" in caplog.text
    with fsspec.open("memory://chats/a.csv", "w") as file:
        file.write("text\nhi\n")
    assert texts(read("memory://chats")) == [["hi"]]


def test_hugging_face_datasets_are_read_with_their_class_names(tmp_path):
    from datasets import ClassLabel, Dataset

    labelled = Dataset.from_dict({"text": ["hi", "bye"], "label": [1, 0]}).cast_column(
        "label", ClassLabel(names=["leave", "greet"])
    )
    labelled.save_to_disk(tmp_path / "labelled")
    labelled.to_parquet(tmp_path / "labelled.parquet")
    for path in (tmp_path / "labelled", tmp_path / "labelled.parquet"):
        assert [record["turns"][0]["intent"] for record in read(path)] == ["greet", "leave"]
    Dataset.from_list(CLEAN).save_to_disk(tmp_path / "chats")
    pq.write_table(pa.Table.from_pylist(read_jsonl(EXPORTS / "openai.jsonl")), tmp_path / "chats.parquet")
    assert read(tmp_path / "chats") == read(tmp_path / "chats.parquet") == CLEAN


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def tables():
        yield from_records([dialogue("new")])
        raise UserError("bad input")

    path = write_jsonl(tmp_path / "out.jsonl", [dialogue("old")])
    with pytest.raises(UserError):
        write_dialogues(tables(), path)
    assert [read_jsonl(each) for each in tmp_path.iterdir()] == [[dialogue("old")]]


@needs_public_data
@pytest.mark.parametrize(
    ("name", "dialogues", "turns", "label", "labelled"),
    [
        ("banking77/train.csv", 10_003, 10_003, "intent", 10_003),
        ("meld/train_sent_emo.csv", 1038, 9989, "emotion", 9989),
        ("cped/valid_split.csv", 934, 11_137, "emotion", 11_137),
        ("wnut17/wnut17train.conll", 3394, 3394, "entities", 3394),
        ("irc-disentanglement/dev", 10, 12_500, "reply_to", 2500),
    ],
)
def test_public_sets_are_read_as_published(name, dialogues, turns, label, labelled):
    records = [
        record for source in readable_sources([str(DATA / name)]) for record in read(source.path, max_rejected=0)
    ]
    assert len(records) == dialogues
    assert sum(len(record["turns"]) for record in records) == turns
    assert sum(label in turn for record in records for turn in record["turns"]) == labelled


def test_a_workbook_may_have_a_cover_sheet_a_title_merged_ids_and_numbers(tmp_path):
    from openpyxl import Workbook

    workbook = Workbook()
    workbook.active.append(["Exported by", "the help desk"])
    sheet = workbook.create_sheet()
    for row in (
        [],
        [None, "March"],
        [None, "Chat ID", "From", "Text"],
        [None, 12, "user", 40312],
        [None, None, "bot", "ok"],
    ):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    workbook.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [dialogue("40312", "ok", id="12")]


def test_roles_are_known_however_they_are_typed(saved):
    assert read(saved("a.csv", "id,role,text\n1, End-User. ,a\n1,ＡＧＥＮＴ,b\n")) == [dialogue("a", "b")]


def test_a_text_column_with_nothing_in_it_is_refused(saved):
    with pytest.raises(UserError, match="Every message"):
        read(saved("a.csv", "id,role,text\n" + "1,agent,\n" * 20))
