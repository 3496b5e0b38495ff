"""Time on hostile text, at two lengths: `python benchmarks/anonymize_linear.py`. Linear means a ratio up to 4."""

from time import process_time

from dialoguebert.data_contracts.config import AnonymizeConfig
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer

LENGTHS = (250_000, 1_000_000)
UNITS = [
    *("a", "1", "1 ", "a.", "a@", "a@b.", "a1", "1-", "a_", "a dot ", "(", ":f", "http://a/", "one ", " ", "🙏"),
    *(
        "password is ",
        "my name is Ann ",
        "a@b.co ",
        "5 Elm Street ",
        "王",
        "王伟",
        "路1号",
        "市",
        "@a ",
        "-----begin private key-----",
    ),
]


def cpu_seconds(text: str) -> float:
    table, started = from_records([{"turns": [{"text": text}]}]), process_time()
    Anonymizer(AnonymizeConfig()).apply(table, invent=False)
    return process_time() - started


if __name__ == "__main__":
    cpu_seconds("my name is Ann")
    for unit in UNITS:
        short, long = (cpu_seconds(unit * (length // len(unit))) for length in LENGTHS)
        print(f"{unit!r:32} {short:6.2f} s {long:6.2f} s  {long / short:4.1f}×", flush=True)
