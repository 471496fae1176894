"""A real Redis server in a private temporary folder."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from stream_miner.local.programs import find_program
from stream_miner.local.server import LocalServer


class LocalRedis(LocalServer):
    """Listens on a Unix socket that only this user can reach.

    `settings` are further lines of redis.conf, and `arguments` go on the server's command line.
    """

    def __init__(self, *settings: str, arguments: tuple[str, ...] = ()) -> None:
        program = find_program("redis-server", "valkey-server", package="redis-server")
        super().__init__("The local Redis", [program, "redis.conf", *arguments])
        self._settings = settings

    def kill(self) -> None:
        super().kill()
        self.client.close()

    def _prepare(self) -> None:
        self.url = f"unix://{self.folder}/redis.sock"
        self.client = redis.Redis.from_url(self.url, retry=Retry(NoBackoff(), 0))
        lines = ["port 0", "bind 127.0.0.1", "unixsocket redis.sock", "appendonly yes", 'save ""']
        (self.folder / "redis.conf").write_text("\n".join([*lines, *self._settings, ""]))

    def _is_up(self) -> bool:
        try:
            return bool(self.client.ping())
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False
