"""The `stream-miner` program: every module in `commands` gives it one command."""

import gc
import pkgutil
from importlib import import_module

import typer

from stream_miner.cli import commands
from stream_miner.cli.options import StrictCommand

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Keep association rules current over a stream of baskets and a changing catalogue."""
    gc.set_threshold(200_000, 50, 50)  # decoding and writing make many objects and no cycles


for module in pkgutil.iter_modules(commands.__path__):
    name = module.name.rstrip("_").replace("_", "-")
    app.command(name, cls=StrictCommand)(import_module(f"{commands.__name__}.{module.name}").command)
