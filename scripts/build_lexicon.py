"""Builds the anonymiser's lexicon and word vectors: `python scripts/build_lexicon.py DATA_FOLDER`.

Needs the `train` extra, and the SCOWL word lists (Debian's `wamerican` and `wbritish`). DATA_FOLDER holds the public
sets that `tagger_data.py` names; here they only say which words are common.
"""

import importlib
import importlib.util
import pkgutil
import re
import sys
from collections import Counter
from pathlib import Path

import faker.providers.person
import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file
from tagger_data import ordinary_texts

from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.tasks.anonymizing.detectors.chinese_names import FAMILIES, NEVER_GIVEN
from dialoguebert.tasks.anonymizing.lexicon import DATA, TRAITS
from dialoguebert.tasks.anonymizing.words import COMMON_WORDS

VECTOR_SOURCE, VECTOR_SIZE = "sentence-transformers/all-MiniLM-L6-v2", 40
CHAT_WORDS = """
ok okay app apps wifi online offline login logout signup username email emails website webpage info faq pdf usb http
https www sms gps tv im ive dont doesnt didnt cant wont isnt wasnt arent couldnt wouldnt shouldnt havent hasnt thats
whats youre theyre thx pls plz lol omg idk btw tbh asap hmm hmmm umm ugh yep yup nope nah gonna wanna gotta kinda hii
hiya bye byee goodbye ll ve re don doesn didn isn wasn aren couldn wouldn shouldn haven hasn pm am no id pin otp dm
paypal iphone android bluetooth voicemail checkout timeout preorder reschedule rebook refund refunds monday tuesday
wednesday thursday friday saturday sunday january february september october november december july english callback
dropdown backorder backordered restock restocked overcharged unsubscribe resend chatbot helpdesk screenshot
screenshots reinstall uninstall postcode popup workaround rebooked smartphone hotspot passcode contactless cashback
chargeback
"""


def faker_names(prefix: str) -> set[str]:
    names: set[str] = set()
    for locale in pkgutil.iter_modules(faker.providers.person.__path__):
        provider = importlib.import_module(f"faker.providers.person.{locale.name}").Provider
        for attribute, values in vars(provider).items():
            if re.match(prefix, attribute) and isinstance(values, list | tuple | dict):
                names |= {word for name in values for word in re.findall(r"[A-Za-zÀ-ɏḀ-ỿ]{2,}", str(name))}
    return {name.lower() for name in names if name[0].isupper()}


def chinese_words() -> tuple[set[str], set[str]]:
    """Common words that could be mistaken for a name or for part of one, and the characters of given names."""
    package = importlib.util.find_spec("jieba")
    entries = [line.split() for line in Path(package.origin).with_name("dict.txt").read_text("utf-8").splitlines()]
    in_names, in_words = Counter(), Counter()
    for word, _, part in entries:
        is_name = part.startswith("nr") and len(word) == 3 and word[0] in FAMILIES
        (in_names if is_name else in_words).update(word[1:])
    given = {each for each, count in in_names.items() if count >= 3 and count / (count + in_words[each]) > 0.045}
    given |= {
        each for name in importlib.import_module("faker.providers.person.zh_CN").Provider.first_names for each in name
    }
    given |= set("梓涵萱轩宸昊沐诺奕妍彤瑶琪璇晗睿泽熙煜翊瑾玥芮汐诗语若欣怡雨辰思子小一可心天晓")
    words = {
        word
        for word, count, part in entries
        if (len(word) == 2 or (len(word) == 3 and word[0] in FAMILIES))
        and int(count) >= (2000 if part.startswith("nr") and word[0] in FAMILIES else 20)
        and not (part.startswith("nr") and len(word) == 3)
    }
    return words, given - set(NEVER_GIVEN)


def word_vectors() -> tuple[list[str], np.ndarray]:
    """The encoder's whole-word embeddings, cut to their main directions. Row 0 is for unknown words."""
    folder = locate_checkpoint(VECTOR_SOURCE)
    pieces = (folder / "vocab.txt").read_text("utf-8").splitlines()
    rows = [row for row, piece in enumerate(pieces) if re.fullmatch("[a-z]{2,}", piece)]
    vectors = load_file(folder / "model.safetensors")["embeddings.word_embeddings.weight"][rows]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    main = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0][:, :VECTOR_SIZE]
    quantised = (main / main.std(axis=0) * 16).round().clip(-127, 127).astype(np.int8)
    return [pieces[row] for row in rows], np.vstack([np.zeros_like(quantised[:1]), quantised])


def main(data: Path) -> None:
    listed = [
        Path("/usr/share/dict", name).read_text("utf-8").split() for name in ("american-english", "british-english")
    ]
    dictionary = {word for words in listed for word in words if word.isalpha() and len(word) > 1}
    chinese, characters = chinese_words()
    traits = {
        "ordinary": {word for word in dictionary if word.islower()} | set(CHAT_WORDS.split()) | {"a", "i"} | chinese,
        "proper": {word.lower() for word in dictionary if not word.islower()},
        "given": faker_names("first_(romanized_)?names") | characters,
        "family": faker_names("last_(romanized_)?names"),
    }
    counts = Counter(word for text in ordinary_texts(data) for word in re.findall(r"[a-z]+|[^\w\s]|\n", text.lower()))
    counts.update(
        dict.fromkeys(["st", "rd", "ave", "apt", "suite", "mr", "mrs", "ms", "dr", "ssn", "gmail", "com"], 300)
    )
    common = [
        word for word, _ in counts.most_common() if word in traits["ordinary"] or len(word) < 4 or word == "gmail"
    ]
    ranks = {word: rank for rank, word in enumerate(common[:COMMON_WORDS])}
    vector_words, vectors = word_vectors()
    rows = {word: row for row, word in enumerate(vector_words, 1)}

    words = sorted(set().union(*traits.values(), ranks, rows))
    table = pl.DataFrame(
        {"word": words, **{trait: [word in traits[trait] for word in words] for trait in TRAITS}}
        | {"rank": [ranks.get(word) for word in words], "vector": [rows.get(word) for word in words]},
        schema_overrides={"rank": pl.Int16, "vector": pl.Int16},
    )
    encodings = {"word": "DELTA_BYTE_ARRAY"}
    options = {"use_dictionary": False, "column_encoding": encodings}
    table.write_parquet(DATA / "lexicon.parquet", compression_level=19, use_pyarrow=True, pyarrow_options=options)
    save_file({"vectors": vectors}, DATA / "vectors.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
