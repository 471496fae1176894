"""Options that several commands share."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings as TOML. STREAM_MINER_* variables override it."),
]
YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


def flag(panel: str, metavar: str | None, text: str, *names: str, **limits: Any) -> Any:
    """An option in a panel of the help. Its text gives the default, which a config file may change."""
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False, **limits
    )


class StrictCommand(TyperCommand):
    """Refuses an option with one value that is given twice. Click would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple:
                typer.echo(f"Error: {option.opts[0]} is given {times} times, but takes one value.", err=True)
                raise typer.Exit(1)
        return super().parse_args(ctx, args)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass as a parameter: typer sees each of its fields as an option."""
    own = inspect.signature(command).parameters
    groups = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def with_groups(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members[name]})
        command(**values)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (members[name].values() if name in groups else [own[name]])
    ]
    with_groups.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_groups.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_groups
