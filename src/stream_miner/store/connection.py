"""Connections to Redis: one server, a master that Sentinel watches, or a cluster."""

from typing import Any
from urllib.parse import urlsplit

from redis import exceptions
from redis.backoff import NoBackoff
from redis.client import Redis
from redis.cluster import RedisCluster
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel
from stream_miner.settings import RedisSettings

Client = Redis | RedisCluster

TIMEOUT_SECONDS = 5

# What an outage or a failover raises. A command that failed this way may still have been applied.
UNAVAILABLE = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.TryAgainError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
)


def connect(settings: RedisSettings) -> Client:
    """A client that answers in bytes and never repeats a command, which could apply a script twice.

    A cluster is asked for its layout at once, so this can raise one of `UNAVAILABLE`.
    """
    url, from_url = _parse(settings)
    options: dict[str, Any] = {
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "retry": Retry(NoBackoff(), 0),
    }
    if settings.password:
        options["password"] = settings.password.get_secret_value()
    if settings.cluster:
        return RedisCluster.from_url(url, **options)
    if settings.sentinels:
        return _watched_master(settings, url, options | from_url)
    return Redis.from_url(url, **options)


def describe(settings: RedisSettings) -> str:
    """Where Redis is, for logs and messages: no user, password or query."""
    url, from_url = _parse(settings)
    if settings.sentinels:
        return f"{_host(url)} (through Sentinel at {', '.join(settings.sentinels)})"
    return f"{urlsplit(url).scheme}://{from_url.get('path') or _host(url)}"


def masters(client: Client) -> list[Redis]:
    """The servers that hold the data, for questions such as INFO that each answers for itself."""
    if isinstance(client, RedisCluster):
        return [client.get_redis_connection(node) for node in client.get_primaries()]
    return [client]


def _watched_master(settings: RedisSettings, url: str, options: dict[str, Any]) -> Redis:
    for name in ("host", "port", "connection_class"):
        options.pop(name, None)
    options["ssl"] = urlsplit(url).scheme == "rediss"
    # Sentinels share the master's TLS options and time-outs, but have a password of their own.
    shared = {name: value for name, value in options.items() if name.startswith(("ssl", "socket", "retry"))}
    if settings.sentinel_password:
        shared["password"] = settings.sentinel_password.get_secret_value()
    addresses = [urlsplit(f"//{address}") for address in settings.sentinels]
    sentinel = Sentinel([(at.hostname or "", at.port or 26379) for at in addresses], sentinel_kwargs=shared)
    master: Redis = sentinel.master_for(_host(url), **options)
    return master


def _host(url: str) -> str:
    # Not `hostname`, which lower-cases: the name of a Sentinel's master is case-sensitive.
    return urlsplit(url).netloc.rpartition("@")[2]


def _parse(settings: RedisSettings) -> tuple[str, dict[str, Any]]:
    if settings.url is None:
        raise ValueError("redis.url is not set.")
    url = settings.url.get_secret_value()
    # The parser's own messages quote pieces of the URL, and those can be pieces of the password.
    try:
        parts, options = urlsplit(url), parse_url(url)  # type: ignore[no-untyped-call]
        if parts.scheme == "unix" or url.count("@") == parts.netloc.count("@"):
            return url, options
    except ValueError:
        pass
    raise ValueError(
        "redis.url must look like redis://user:password@host:6379/0, rediss://… or unix:///path, "
        "with any / ? # or @ in the password percent-encoded."
    )
