"""From one message a row, in any order, to conversations in order of their first row."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.reading.chunks import CHUNK_ROWS
from dialoguebert.tasks.reading.spill import Spill
from dialoguebert.tasks.reading.times import DAY

BUCKETS = 256
MAX_THREADED_MESSAGES = 20_000_000
READINGS = ("day_first", "month_first")


def conversations(chunks: Iterable[pl.DataFrame], place: str) -> Iterator[pl.DataFrame]:
    """Frames of whole conversations, each with its messages in order. `dialogue` is the conversation's first row."""
    by_id, unthreaded, links = Spill(), Spill(), []
    for messages in chunks:
        if "id" in messages:
            by_id.add(messages, pl.col("id").hash() % BUCKETS)
        elif "parent_id" in messages:
            links.append(messages.select("row", pl.col("message_id", "parent_id").hash()))
            unthreaded.add(messages, pl.col("row") // CHUNK_ROWS)
            if sum(map(len, links)) > MAX_THREADED_MESSAGES:
                raise UserError(f"{place} has over {MAX_THREADED_MESSAGES:,} messages to thread. Split it by date.")
        else:
            yield messages.with_columns(dialogue="row")

    by_start = Spill()
    for messages in by_id.drain():
        by_start.add(messages.with_columns(dialogue=pl.col("row").min().over("id")), pl.col("dialogue") // CHUNK_ROWS)
    if links:
        threads = reply_trees(pl.concat(links))
        for messages in unthreaded.drain():
            known = threads[threads["row"].search_sorted(messages["row"])].drop("row")
            by_start.add(messages.hstack(known), pl.col("dialogue") // CHUNK_ROWS)
    for messages in by_start.drain():
        messages = messages.sort("dialogue", "row")
        starts = messages["dialogue"].search_sorted(messages["dialogue"].gather_every(CHUNK_ROWS)).unique().sort()
        for first, end in pairwise([*starts, len(messages)]):
            yield with_links(in_order(messages[first:end], place))


def reply_trees(links: pl.DataFrame) -> pl.DataFrame:
    """Each message's conversation, and its depth in it. Replies to one missing message belong together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    own, parent = links["message_id"].to_numpy(), links["parent_id"].to_numpy()
    parent = np.where(parent == pl.Series([None], dtype=pl.String).hash()[0], own, parent)
    nodes, edges = np.unique(np.stack([own, parent]), return_inverse=True)
    child, parent = edges.reshape(2, -1)
    graph = coo_array((np.ones(len(child), np.bool_), (child, parent)), shape=(len(nodes),) * 2)
    tree = connected_components(graph, directed=False)[1][child]

    above, depth = np.arange(len(nodes)), np.zeros(len(nodes), np.int64)
    above[child], depth[child] = parent, child != parent
    for _ in range(len(nodes).bit_length()):  # each round doubles how far `above` reaches
        if not (further := depth[above]).any():
            break
        depth, above = depth + further, above[above]
    return links.select("row", dialogue=pl.col("row").min().over(pl.Series(tree)), depth=depth[child])


def in_order(messages: pl.DataFrame, place: str) -> pl.DataFrame:
    """By turn number, then time, then depth in the reply tree, then the order of the file."""
    keys = []
    if "turn" in messages:
        number = pl.col("turn").cast(pl.Float64, strict=False)
        keys.append(pl.when(number.is_not_null().all().over("dialogue")).then(number))
    last = [pl.col("depth")] if "depth" in messages else []
    if "day_first" not in messages:
        return messages.sort("dialogue", *keys, *last, maintain_order=True)

    def ordered(reading: str, other: str) -> pl.DataFrame:
        """Where this reading is impossible for a conversation, the other one is taken."""
        possible = (pl.col(reading).count() >= pl.col(other).count()).over("dialogue")
        timed = messages.with_columns(seconds=pl.when(possible).then(reading).otherwise(other))
        seconds = pl.col("seconds")
        timed = timed.with_columns(seconds.forward_fill().backward_fill().over("dialogue"))
        # Bare clock times that lie over half a day apart have crossed midnight.
        crossed = ((seconds.max() < DAY) & (seconds.max() - seconds.min() > DAY / 2)).over("dialogue")
        timed = timed.with_columns(seconds + DAY * (crossed & (seconds < DAY / 2)))
        # In an export that lists the newest first, messages of the same minute are reversed too.
        falling = ((seconds.diff().max() <= 0) & (seconds.diff().min() < 0)).over("dialogue")
        return timed.sort("dialogue", *keys, seconds, *last, pl.when(falling).then(-pl.col("row")).otherwise("row"))

    result = ordered(*READINGS)
    if not messages[READINGS[0]].equals(messages[READINGS[1]]):
        differing = result.filter(pl.col("row") != ordered(*READINGS[::-1])["row"])
        if len(differing):
            raise UserError(
                f"{place}, line {differing['line'].min()!s}: the order of this conversation depends on whether dates "
                "give the day or the month first. Set `read.time_format`, such as `%d/%m/%Y %H:%M`."
            )
    return result


def with_links(messages: pl.DataFrame) -> pl.DataFrame:
    """Turns the id of the message answered into `reply_to`. A reply tree takes the id of its first message."""
    if "parent_id" not in messages:
        return messages
    placed = messages.with_columns(place=pl.int_range(pl.len()).over("dialogue"))
    parents = placed.select("dialogue", parent_id="message_id", parent="place").unique(
        ["dialogue", "parent_id"], keep="first"
    )
    joined = placed.join(parents, ["dialogue", "parent_id"], "left", maintain_order="left")
    parent = (
        pl.when(pl.col("parent_id").is_null()).then("place").when(pl.col("parent") < pl.col("place")).then("parent")
    )
    return joined.with_columns(
        reply_to=pl.format("[{}]", parent),
        id=pl.col("id") if "id" in messages else pl.col("message_id").first().over("dialogue"),
    )
