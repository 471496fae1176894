"""Connections to Redis: one server, a master that Sentinel watches, or a cluster."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from redis import exceptions
from redis.backoff import NoBackoff
from redis.client import Redis
from redis.cluster import ClusterNode, RedisCluster
from redis.connection import ConnectionPool, parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from stream_miner.errors import SettingsError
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
    try:
        ConnectionPool(**from_url).make_connection()  # It opens nothing, but tries the options' names.
    except TypeError as error:
        raise SettingsError(f"redis.url has a wrong option: {error}") from None
    options: dict[str, Any] = {
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "retry": Retry(NoBackoff(), 0),
    }
    if settings.password:
        options["password"] = settings.password.get_secret_value()
    if settings.cluster:
        others = [ClusterNode(*_address(host, 6379)) for host in _hosts(settings)[1:]]  # type: ignore[no-untyped-call]
        return RedisCluster.from_url(url, startup_nodes=others, **options)
    if settings.sentinels:
        return _watched_master(settings, urlsplit(url).scheme == "rediss", options | from_url)
    return Redis.from_url(url, **options)


def describe(settings: RedisSettings) -> str:
    """Where Redis is, for logs and messages: no user, password or query."""
    url, from_url = _parse(settings)
    hosts = ",".join(_hosts(settings))
    if settings.sentinels:
        return f"{hosts} (through Sentinel at {', '.join(settings.sentinels)})"
    return f"{urlsplit(url).scheme}://{from_url.get('path') or hosts}"


def masters(client: Client) -> list[Redis]:
    """The servers that hold the data, for questions such as INFO that each answers for itself."""
    if isinstance(client, RedisCluster):
        return list(map(client.get_redis_connection, client.get_primaries()))  # type: ignore[no-untyped-call]
    return [client]


def _watched_master(settings: RedisSettings, uses_tls: bool, options: dict[str, Any]) -> Redis:
    for name in ("host", "port", "connection_class"):
        options.pop(name, None)
    options["ssl"] = uses_tls
    # Sentinels share the master's TLS options and time-outs, but have a password of their own.
    shared = {name: value for name, value in options.items() if name.startswith(("ssl", "socket", "retry"))}
    if settings.sentinel_password:
        shared["password"] = settings.sentinel_password.get_secret_value()
    sentinel = Sentinel([_address(host, 26379) for host in settings.sentinels], sentinel_kwargs=shared)
    master: Redis = sentinel.master_for(_hosts(settings)[0], **options)
    return master


def _address(host: str, default_port: int) -> tuple[str, int]:
    parts = urlsplit(f"//{host}")
    return parts.hostname or "", parts.port or default_port


def _url(settings: RedisSettings) -> str:
    if settings.url is None:
        raise SettingsError("redis.url is not set.")
    return settings.url.get_secret_value()


def _hosts(settings: RedisSettings) -> list[str]:
    """As written, since the name of a Sentinel's master is case-sensitive. A cluster can have several."""
    hosts = urlsplit(_url(settings)).netloc.rpartition("@")[2]
    return hosts.split(",") if settings.cluster else [hosts]


def _parse(settings: RedisSettings) -> tuple[str, dict[str, Any]]:
    """The URL with only its first host, and the client's options that it stands for."""
    url = _url(settings)
    # The parser's own messages quote pieces of the URL, and those can be pieces of the password.
    with suppress(ValueError):
        parts, hosts = urlsplit(url), _hosts(settings)
        if parts.scheme == "unix" or url.count("@") == parts.netloc.count("@"):
            url = url.replace(",".join(hosts), hosts[0])
            return url, parse_url(url)  # type: ignore[no-untyped-call]
    raise SettingsError(
        "redis.url must look like redis://user:password@host:6379/0, rediss://… or unix:///path, "
        "with any / ? # or @ in the password percent-encoded."
    )
