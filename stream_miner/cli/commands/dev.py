import itertools
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from stream_miner.cli.options import ConfigOption

if TYPE_CHECKING:
    from stream_miner.local.deployment import LocalDeployment


def command(
    config: ConfigOption = None,
    shop: Annotated[bool, typer.Option("--shop", help="Feed it the sample shop, without end.")] = False,
) -> None:
    """Start a local broker, Redis and the service, and stay up until Ctrl-C. Nothing is kept."""
    from stream_miner.cli.operating import local_deployment
    from stream_miner.cli.terminal import say
    from stream_miner.kafka.sending import Sender
    from stream_miner.local import feeding

    defaults = feeding.SETTINGS if shop else {}
    with suppress(KeyboardInterrupt), local_deployment(config, defaults, show_log=True) as deployment:
        deployment.wait_until_started()
        print(_directions(deployment), flush=True)
        for story in feeding.feed_shop(Sender(deployment.settings)) if shop else itertools.repeat(None):
            if story:
                say(story, "bold")
            time.sleep(1)
            deployment.check_running()


def _directions(deployment: "LocalDeployment") -> str:
    from stream_miner.kafka.topics import input_names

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
