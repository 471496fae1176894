"""Reading and mining a file in this process, with progress shown and what was read said."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from stream_miner.cli.compiling import say_when_compiling
from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.terminal import progress, say
from stream_miner.errors import InputError, SettingsError
from stream_miner.files.basket_files import read_baskets
from stream_miner.files.cells import excerpt
from stream_miner.files.notes import Notes
from stream_miner.messages.baskets import settle_times
from stream_miner.miner import Miner
from stream_miner.mining.batch import DELETE, NO_TIME, Batch
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.rules.diagnosis import node_references, unmatched_settings
from stream_miner.wording import counted

Changes = Sequence[dict[str, Any]]


def loaded_miner(
    path: Path,
    flags: BasketFlags,
    taxonomy: TaxonomyFlags,
    settings: dict[str, Any],
    needs_times: bool = False,
) -> Miner:
    """A miner that holds a file's baskets, under another's taxonomy."""
    changes, notes = taxonomy.read(), Notes()
    miner = new_miner(settings, changes)
    mining = miner.engine.mining
    needs_times = needs_times or mining.window_seconds is not None
    add_checked(miner, checked_batches(path, flags, changes, needs_times, mining.labels, notes))
    if notes.names:
        miner.change(notes.name_changes)
    if mining.window_baskets and not notes.has_times and miner.engine.baskets_seen > mining.window_baskets:
        say(
            "Without times, the window is the file's last baskets. --time-column names a table's times.",
            "yellow",
        )
    return miner


def new_miner(settings: dict[str, Any], changes: Changes) -> Miner:
    say_when_compiling()
    return Miner(changes, **settings)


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


def checked_batches(
    path: Path,
    flags: BasketFlags,
    changes: Changes,
    needs_times: bool,
    labels: Sequence[str] = (),
    notes: Notes | None = None,
) -> Iterator[Batch]:
    """The file's baskets, with times as the service would take them. At the end it says what was read."""
    say_when_compiling()
    notes, items = notes or Notes(), TextTable()
    name, read, baskets, first = "standard input" if path.name == "-" else path.name, 0, 0, list[str]()
    with progress(f"Reading {name}") as update:
        for batch in read_baskets(path, notes, update, labels=labels, **asdict(flags)):
            settle_times(batch, time.time_ns() // 1_000_000, required=False)
            if needs_times and (untimed := (batch.times == NO_TIME) & (batch.actions != DELETE)).any():
                remedy = " Name a table's times with --time-column." * (not flags.time_column)
                number = read + int(untimed.argmax()) + 1
                raise InputError(
                    f"{name}: basket {number:,} has no `ts`, which a window or period needs.{remedy}"
                )
            filled = np.flatnonzero(batch.rows.lengths)
            if len(filled) and not first:
                first = [notes.names.get(item, item) for item in batch.take(filled[:1]).item_lists()[0]]
            read, baskets = read + len(batch), baskets + len(filled)
            items.codes(batch.names)
            yield batch
    content = f"{counted(baskets, 'basket')} of {counted(len(items), 'item')}"
    example = f" The first: {excerpt(list(dict.fromkeys(first)), 6)}" if first else ""
    say(f"Read {name} as {notes.layout}: {content}.{example}")
    nodes = Texts.of([node for change in changes for node in (change["id"], *(change.get("children") or ()))])
    for warning in notes.all_warnings(items.texts(), nodes):
        say(f"Warning: {warning}", "yellow")
