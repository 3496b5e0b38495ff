"""Dialogue ids that are themselves personal, such as an email or a phone number, get a keyed hash."""

import hmac
import os
import secrets
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import platformdirs
import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import holds_name
from dialoguebert.tasks.anonymizing.rules import HAN, B
from dialoguebert.tasks.anonymizing.scan import folded

KEY_VARIABLE = "DIALOGUEBERT_ID_KEY"
PHONE = (
    r"1?\(?[2-9][0-9]{2}\)?[ .-]?[2-9][0-9]{2}[ .-]?[0-9]{4}|(?:86)?1[3-9][0-9]{9}|(?:0|44|49|33|91)[1-9][0-9 ]{8,11}"
)
NATIONAL_ID = "[0-9]{3}-[0-9]{2}-[0-9]{4}|[0-9]{6}(?:19|20)[0-9]{2}[01][0-9][0-3][0-9]{4}[0-9x]"
CARD, IP = "[3-6][0-9]{3}(?:[ -]?[0-9]{4}){3}", r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
PERSONAL = rf"@|\+[0-9]|{B}wxid_|^[{HAN}]{{2,4}}$|(?:^|[^0-9a-z])(?:{PHONE}|{NATIONAL_ID}|{CARD}|{IP})(?:$|[^0-9a-z])"
UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def id_key() -> bytes:
    """Kept away from the work folder: with the key, a phone number could be found again by trying them all."""
    path = platformdirs.user_config_path("dialoguebert") / "id.key"
    return os.environ.get(KEY_VARIABLE, "").encode() or stored_key(path)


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
    plain, identity = pl.col("plain"), pl.col("identity")
    frame = pl.DataFrame({"id": ids}).select(
        dialogue=pl.int_range(pl.len()), plain=folded(pl.col("id")).str.to_lowercase().str.replace_all(UUID, "")
    )
    by_shape = frame.filter(plain.str.contains(PERSONAL) | holds_name(plain))
    pairs = found.join(frame, "dialogue").select(
        "dialogue", pl.col("identity", "plain").str.replace_all(r"[^\pL\pN]", "")
    )
    pairs = pairs.filter(identity.str.len_chars().is_between(4, plain.str.len_chars()))
    rows = sorted({*by_shape["dialogue"], *(row for row, value, spelt in pairs.iter_rows() if value in spelt)})
    if not rows:
        return ids
    key = id_key()
    return ids.clone().scatter(
        rows, [hmac.new(key, each.encode(), "sha256").hexdigest()[:24] for each in ids.gather(rows)]
    )
