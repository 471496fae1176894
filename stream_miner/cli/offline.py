"""Reading and mining a file in this process, with progress shown."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.terminal import progress, say
from stream_miner.errors import InputError, SettingsError
from stream_miner.files.basket_files import read_baskets
from stream_miner.files.taxonomy_files import is_outline
from stream_miner.messages.baskets import settle_times
from stream_miner.miner import Miner
from stream_miner.mining.batch import Batch
from stream_miner.mining.rules.diagnosis import node_references, unmatched_settings

Changes = Sequence[dict[str, Any]]


def loaded_miner(
    path: Path,
    flags: BasketFlags,
    taxonomy: TaxonomyFlags,
    settings: dict[str, Any],
    needs_times: bool = False,
) -> Miner:
    """A miner that holds a file's baskets, under another's taxonomy."""
    changes = taxonomy.read()
    miner = new_miner(settings, changes)
    needs_times = needs_times or miner.engine.mining.window_seconds is not None
    add_checked(miner, checked_batches(path, flags, changes, needs_times))
    return miner


def new_miner(settings: dict[str, Any], changes: Changes) -> Miner:
    """A miner with a file's taxonomy. Edges load many times faster than changes, so those go first."""
    miner = Miner(**settings)
    if is_outline(changes):
        miner.engine.add_edges(
            [(each["id"], parent) for each in changes for parent in each.get("parent", ())]
        )
        changes = [each for each in changes if "name" in each or not each.get("parent")]
    miner.change(changes)
    return miner


def add_checked(miner: Miner, batches: Iterable[Batch]) -> None:
    """Add all of a file's baskets. Refuses a setting that matches none of their items and no node."""
    settings, items = miner.engine.mining, set()
    wanted = set().union(*node_references(settings).values())
    for batch in batches:
        miner.add(batch)
        if wanted:
            items |= wanted.intersection(batch.names.tolist())
    if wanted and (sentences := unmatched_settings(settings, miner.engine.catalogue, items.__contains__)):
        raise SettingsError(" ".join(sentences))


def checked_batches(path: Path, flags: BasketFlags, changes: Changes, needs_times: bool) -> Iterator[Batch]:
    """The file's baskets, with times as the service would take them. Warns if `changes` name no item."""
    read = 0
    with progress(f"Reading {path.name}") as update:
        for batch in read_baskets(path, update, **asdict(flags)):
            try:
                settle_times(batch, time.time_ns() // 1_000_000, needs_times)
            except InputError as error:
                counting = f" counting on from basket {read:,}," if read else ""
                remedy = " Name a table's times with --time-column." * (needs_times and not flags.time_column)
                raise InputError(f"{path}:{counting} {error}.{remedy}") from None
            if changes and not read:
                _warn_if_unrelated(batch.names.tolist(), changes)
            read += len(batch)
            yield batch


def _warn_if_unrelated(items: Sequence[str], changes: Iterable[dict[str, Any]]) -> None:
    nodes = {str(node) for change in changes for node in (change["id"], *(change.get("children") or ()))}
    if items and nodes.isdisjoint(items):
        say(f"The taxonomy file names no item of the first baskets, such as {items[0]!r}.", "yellow")
