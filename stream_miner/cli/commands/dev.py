import itertools
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_miner.cli.options import ConfigOption

if TYPE_CHECKING:
    from stream_miner.local.deployment import LocalDeployment


def command(
    config: ConfigOption = None,
    shop: Annotated[bool, typer.Option("--shop", help="Feed it the sample shop, without end.")] = False,
    broker: Annotated[
        Literal["embedded", "apache"],
        typer.Option(help="librdkafka's small broker, or Apache Kafka, which is fetched on first use."),
    ] = "embedded",
) -> None:
    """Start a local broker, Redis and the service, and stay up until Ctrl-C. Nothing is kept."""
    from stream_miner.cli.operating import local_deployment
    from stream_miner.cli.terminal import say
    from stream_miner.local import feeding
    from stream_miner.local.throttle import new_sender

    defaults = feeding.SETTINGS if shop else {}
    if apache := broker == "apache":
        say("Starting Apache Kafka. The first start fetches it, and Java if there is none.")
    with (
        suppress(KeyboardInterrupt),
        local_deployment(config, defaults, show_log=True, apache=apache) as deployment,
    ):
        deployment.wait_until_started()
        print(_directions(deployment), flush=True)
        for story in feeding.feed_shop(new_sender(deployment.settings)) if shop else itertools.repeat(None):
            if story:
                say(story, "bold")
            time.sleep(1)
            deployment.check_running()


def _directions(deployment: "LocalDeployment") -> str:
    from stream_miner.kafka.wanted import input_names

    settings = deployment.settings
    return f"""
Kafka     {settings.kafka.bootstrap_servers}
Topics    {" and ".join(input_names(settings))} in, {settings.kafka.rules_topic} out
Redis     {deployment.redis_url}
Page      http://{settings.http.host}:{settings.http.port}/
Settings  {deployment.config}

In another terminal:
  stream-miner send BASKETS --taxonomy FILE --config {deployment.config}
  stream-miner status --config {deployment.config}

Ctrl-C stops everything and deletes its data.
"""
