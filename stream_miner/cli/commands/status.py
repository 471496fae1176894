from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from stream_miner.cli.options import ConfigOption

if TYPE_CHECKING:
    from stream_miner.operations.status import Status


def command(
    config: ConfigOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show lag, the model's age, who mines, Redis' memory and what is awaited. Exits 1 on a problem."""
    import msgspec

    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import printable
    from stream_miner.operations.status import read_status

    with deployment(config) as servers:
        status = read_status(servers)
        if as_json:
            print(msgspec.json.encode(status).decode())
        else:
            for label, text in _lines(status):
                print(f"{label:<12}{printable(text)}")
    raise typer.Exit(bool(status.problems))


def _lines(status: "Status") -> Iterator[tuple[str, str]]:
    from rich.filesize import decimal as size

    from stream_miner.wording import counted

    yield "Deployment", status.name
    yield "Miner", status.miner or "none"
    yield "Ingested", counted(status.baskets_ingested, "basket")
    if status.late_baskets:
        yield "Late", f"{counted(status.late_baskets, 'basket')} arrived already outside the window"
    yield "Lag", ", ".join(f"{lag:,} on {topic}" for topic, lag in (status.lag or {}).items()) or "unknown"
    if model := status.model:
        kind = "exact" if model.exact else f"estimated (last exact {_ago(status.exact_model_age_seconds)})"
        content = f"{counted(model.rules, 'rule')} from {counted(model.baskets, 'basket')}"
        yield (
            "Model",
            f"{content}, {kind}, published {_ago(status.model_age_seconds)} as version {model.version}",
        )
    else:
        yield "Model", "none yet"
    yield "Stored", f"{size(status.checkpoint_bytes)} of checkpoint, {size(status.journal_bytes)} of journal"
    if memory := status.redis_memory:
        room = "no maxmemory" if memory.free_bytes is None else f"{size(max(0, memory.free_bytes))} free"
        yield "Redis", f"{size(memory.used_bytes)} used, {room}"
    if status.awaiting:
        yield "Awaiting", status.awaiting
    for problem in status.problems:
        yield "Problem", problem


def _ago(seconds: float | None) -> str:
    return f"{timedelta(seconds=max(0, round(seconds or 0)))} ago"
