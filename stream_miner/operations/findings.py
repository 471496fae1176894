"""What `check` has to say."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from stream_miner.errors import RefusedError
from stream_miner.operations.servers import Servers


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "fault"]
    fact: str
    remedy: str = ""


Check = Callable[[Servers], Iterable[Finding]]


def attempt(check: Check, servers: Servers, remedy: str) -> Iterator[Finding]:
    """A check's findings. An error that ends it is one more, so that the other checks still run."""
    try:
        with servers.errors():
            yield from check(servers)
    except (RefusedError, OSError) as error:
        yield Finding("fault", str(error), remedy)
