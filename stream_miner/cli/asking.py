"""What the commands that ask the history share: the slice, and the file or deployment that is asked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_miner.cli.file_flags import BASKETS_HELP, BasketFlags, TaxonomyFlags
from stream_miner.cli.options import flag
from stream_miner.cli.result_flags import FilterFlags
from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.mining.rules.filters import RuleFilter
    from stream_miner.questions.slices import Slice
    from stream_miner.questions.view import HistoryView

_flag = partial(flag, "Slice")

BasketsArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="BASKETS", help=f"{BASKETS_HELP} Without it, the configured deployment's baskets."
    ),
]
SupportOption = Annotated[
    float | None, flag("Mining", "X", "The least support. Default 0.01, or the recipe's.")
]


@dataclass(frozen=True)
class SliceFlags:
    where: Annotated[
        list[str] | None,
        _flag("LABEL=VALUE", "Only baskets with this value of a field or column. Repeatable."),
    ] = None
    since: Annotated[str | None, _flag("TIME", "Only from this month, date or time on.")] = None
    until: Annotated[str | None, _flag("TIME", "Only before it.")] = None

    def part(self, zone: tzinfo = UTC) -> "Slice":
        from stream_miner.questions.slices import Slice, parse_where

        return Slice.of(parse_where(self.where or ()), self.since, self.until, zone)


@dataclass(frozen=True)
class Source:
    """A file of baskets, or without one the deployment. `settings` are keyword arguments for `Miner`."""

    baskets: Path | None
    config: Path | None
    settings: dict[str, Any]
    taxonomy: TaxonomyFlags
    reading: BasketFlags

    def read(self, *parts: "Slice", labels: Iterable[str] = (), needs_times: bool = False) -> "HistoryView":
        """The history. Of a file it keeps the labels that the slices name, and any further `labels`."""
        from stream_miner.cli.terminal import say
        from stream_miner.questions.periods import iso

        if self.baskets is None:
            view = self._deployed()
        else:
            named = [*labels, *(name for part in parts for name, _ in part.where)]
            view = self._of_file(self.baskets, named, needs_times or any(part.has_period for part in parts))
        for name, values in dict.fromkeys(term for part in parts for term in part.where):
            for value in values:
                if value and name in view.label_names and view.history.label(name).code(value) is None:
                    say(f"No basket has {name}={value}.", "yellow")
        span = view.time_span()
        if span and any(part.has_period and not view.count([], replace(part, where=())) for part in parts):
            say(f"A period has no basket: they lie between {iso(span[0])} and {iso(span[1])}.", "yellow")
        return view

    def _of_file(self, path: Path, labels: list[str], needs_times: bool) -> "HistoryView":
        from stream_miner.cli.offline import loaded_miner
        from stream_miner.questions.view import HistoryView

        settings = self.settings | {"labels": [*dict.fromkeys([*self.settings.get("labels", ()), *labels])]}
        view = HistoryView.of(loaded_miner(path, self.reading, self.taxonomy, settings, needs_times).engine)
        for name in labels:
            if name not in view.history.labels:
                raise InputError(f"No basket in {path} has a field or column {name!r}.")
        return view

    def _deployed(self) -> "HistoryView":
        """It is read from Redis into this process, so the deployment's miner does no work for it."""
        from stream_miner.cli.terminal import progress, say
        from stream_miner.cluster import connect
        from stream_miner.operations.servers import Servers
        from stream_miner.questions.view import HistoryView
        from stream_miner.service.applier import read_journal
        from stream_miner.settings import load_settings
        from stream_miner.wording import counted

        mining = dict(self.settings)
        scheduler, settings = mining.pop("scheduler", None), load_settings(self.config)
        if settings.redis.url is None:
            raise InputError(
                "Give a file of baskets, or a deployment with --config or STREAM_MINER_REDIS__URL."
            )
        if self.taxonomy != TaxonomyFlags() or self.reading != BasketFlags():
            raise InputError("The options for reading files need BASKETS. A deployment has its own taxonomy.")
        if any(
            mining.get(name) != getattr(settings.mining, name)
            for name in ("window_baskets", "window_seconds")
        ):
            raise InputError("A deployment keeps its own window. Narrow the question with --since.")
        servers = Servers(settings := load_settings(self.config, mining=mining))
        with servers.errors(), progress(f"Reading {settings.name}"):
            published, found = servers.state().published, read_journal(servers.store, settings)
        if not found:
            raise InputError(f"Redis has just lost {settings.name}.")
        view, version = HistoryView.of(found[0].engine), published and published.version
        since = (
            f"version {version} and all that has come since" if version else "it has published no version yet"
        )
        say(f"{settings.name} holds {counted(len(view.history), 'basket')}: {since}.")
        return replace(view, configured=settings.mining, workers=connect(scheduler) if scheduler else None)


def checked_filter(flags: FilterFlags, view: "HistoryView") -> "RuleFilter":
    filters = flags.rule_filter()
    if unmatched := filters.unmatched(view.catalogue):
        raise InputError(f"No item or category has the id or name {unmatched[0]!r}.")
    return filters


def ids_of(texts: Iterable[str], view: "HistoryView") -> list[str]:
    """Each is an id, or else the name of one node."""
    from stream_miner.mining.rules.filters import nodes_named

    def id_of(text: str) -> str:
        catalogue = view.catalogue
        ids = (
            []
            if catalogue.code(text) >= 0
            else [catalogue.ids[code] for code in nodes_named([text], catalogue)]
        )
        if len(ids) > 1:
            raise InputError(f"{text!r} is the name of {len(ids)} nodes. Give an id: {', '.join(ids[:10])}.")
        return ids[0] if ids else text

    return list(map(id_of, texts))
