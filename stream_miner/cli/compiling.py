"""Tells the user why a first run waits."""

from functools import cache

from numba.core import event

from stream_miner.cli.terminal import say

NOTICE = "Compiling the mining code for this machine. It is kept, so only a first run waits for it."


class _Listener(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            say(NOTICE, "dim")

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def say_when_compiling() -> None:
    """From now on, and once. Loading a kernel from the cache says nothing."""
    event.register("numba:compile", _Listener())
