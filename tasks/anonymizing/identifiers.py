"""Dialogue ids that are themselves personal, such as an email or a phone number, get a keyed hash."""

import hmac
import os
import secrets
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import platformdirs
import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import lexicon
from dialoguebert.tasks.anonymizing.rules import HAN, B
from dialoguebert.tasks.anonymizing.scan import folded

KEY_VARIABLE = "DIALOGUEBERT_ID_KEY"
PERSONAL = (
    r"@|\+[0-9]{2}|\+1"
    r"|(?:^|[^0-9a-z])(?:1?\(?[2-9][0-9]{2}\)?[ .-]?[2-9][0-9]{2}[ .-]?[0-9]{4}|(?:86)?1[3-9][0-9]{9}|(?:0|44|49|33|91)[1-9][0-9 ]{8,11}"  # phones
    r"|[0-9]{3}-[0-9]{2}-[0-9]{4}|[0-9]{6}(?:19|20)[0-9]{2}[01][0-9][0-3][0-9]{4}[0-9x]|[3-6][0-9]{3}(?:[ -]?[0-9]{4}){3}"  # national ids, cards
    rf"|(?:[0-9]{{1,3}}\.){{3}}[0-9]{{1,3}})(?:$|[^0-9a-z])|{B}wxid_|^[{HAN}]{{2,4}}$"
)
UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def id_key() -> bytes:
    """Kept away from the work folder: with the key, a phone number could be found again by trying them all."""
    return os.environ.get(KEY_VARIABLE, "").encode() or stored_key(
        platformdirs.user_config_path("dialoguebert") / "id.key"
    )


@cache
def stored_key(path: Path) -> bytes:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=path.parent) as file:  # readable by its owner alone
            file.write(secrets.token_hex(32))
            file.flush()
            try:
                path.hardlink_to(file.name)
            except FileExistsError:
                return path.read_bytes()  # another process was first
    return path.read_bytes()


def safe_ids(ids: pl.Series, found: pl.DataFrame) -> pl.Series:
    """An id is personal by its shape, by holding a person's name, or by being a value `found` in its own dialogue."""
    frame = pl.DataFrame({"id": ids}).with_row_index("dialogue").cast({"dialogue": pl.Int64})
    frame = frame.with_columns(plain=folded(pl.col("id")).str.to_lowercase().str.replace_all(UUID, ""))
    word, plain = pl.col("word"), pl.col("plain")
    names = lexicon().filter((pl.col("given") | pl.col("family")) & ~pl.col("ordinary") & (word.str.len_chars() > 3))
    words = (
        frame.select("dialogue", word=plain.str.extract_all(r"[\pL\pN]+"))
        .explode("word")
        .with_columns(word.str.strip_chars_end("0123456789"))
    )
    repeated = found.join(frame, "dialogue").filter(
        plain.str.replace_all(r"[^\pL\pN]", "").str.contains(pl.col("identity"), literal=True),
        pl.col("identity").str.len_chars() > 3,
    )
    rows = (
        pl.concat(
            [
                each["dialogue"]
                for each in (frame.filter(plain.str.contains(PERSONAL)), words.join(names, "word", "semi"), repeated)
            ]
        )
        .unique()
        .sort()
    )
    if not len(rows):
        return ids
    key = id_key()
    return ids.clone().scatter(
        rows, [hmac.new(key, each.encode(), "sha256").hexdigest()[:24] for each in ids.gather(rows)]
    )
