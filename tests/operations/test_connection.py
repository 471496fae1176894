import pytest
import redis

from stream_miner.settings import RedisSettings
from stream_miner.store.connection import UNAVAILABLE, connect, describe
from tests.operations.topologies import TcpRedis


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("redis://user:s3cret@cache:6380/2", "redis://cache:6380"),
        ("rediss://cache?password=s3cret", "rediss://cache"),
        ("redis://:s3@cret@[::1]:6379", "redis://[::1]:6379"),
        ("unix://:s3cret@/run/redis.sock?db=1", "unix:///run/redis.sock"),
    ],
)
def test_the_address_is_shown_without_secrets(url, shown):
    assert describe(RedisSettings(url=url)) == shown


@pytest.mark.parametrize("url", ["redis://:s3/cret@cache", "redis://u:123?s3cret@cache", "s3cret@cache:6379"])
def test_a_malformed_url_is_refused_without_quoting_it(url):
    with pytest.raises(ValueError, match=r"redis\.url") as refusal:
        connect(RedisSettings(url=url))
    assert "s3" not in str(refusal.value)


def test_a_command_whose_reply_is_late_is_not_sent_again(redis_server):
    client = connect(RedisSettings(url=f"{redis_server.url}?socket_timeout=0.2"))
    redis_server.client.config_resetstat()
    with pytest.raises(redis.TimeoutError):
        client.blpop(["nothing"], 60)
    assert redis_server.client.info("stats")["total_connections_received"] == 1  # A retry would reconnect.


def test_tls_checks_the_server_and_the_user(tls_redis):
    tls_redis.client.execute_command("ACL", "SETUSER", "miner", "on", ">s3cret", "~*", "+@all")
    url = tls_redis.tls_url("miner")
    assert connect(RedisSettings(url=url, password="s3cret")).acl_whoami() == "miner"
    with pytest.raises(redis.AuthenticationError):
        connect(RedisSettings(url=url, password="wrong")).ping()
    for untrusted in (url.partition("?")[0], url.replace("127.0.0.1", "localhost")):
        with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
            connect(RedisSettings(url=untrusted, password="s3cret")).ping()


def test_an_unknown_option_is_named(redis_server):
    with pytest.raises(ValueError, match="ssl_ca_cert"):
        connect(RedisSettings(url=f"{redis_server.url}?ssl_ca_cert=ca.pem"))


def test_a_sentinel_that_refuses_the_login_does_not_echo_it():
    with TcpRedis(password="right", arguments=("--sentinel",)) as sentinel:
        address = f"127.0.0.1:{sentinel.port}"
        settings = RedisSettings(
            url="redis://shop", password="s3cret", sentinels=[address], sentinel_password="s3cret"
        )
        with pytest.raises(UNAVAILABLE, match="invalid username-password") as refusal:
            connect(settings).ping()
    assert "s3cret" not in str(refusal.value)
