import typer

from stream_miner.cli.options import ConfigOption, YesOption


def command(config: ConfigOption = None, yes: YesOption = False) -> None:
    """Delete this deployment's history, offsets and rules. Input topics and other deployments stay."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import say
    from stream_miner.operations.reset import reset
    from stream_miner.store.connection import describe
    from stream_miner.wording import counted

    with deployment(config) as servers:
        settings = servers.settings
        say(
            f"This deletes all that {settings.name} keeps in Redis at {describe(settings.redis)}, "
            f"its offsets, and its records on {settings.kafka.rules_topic} and {settings.kafka.model_topic}. "
            "History that Kafka no longer holds is then lost, unless you have an export."
        )
        if not yes:
            typer.confirm(f"Reset {settings.name}?", abort=True, err=True)
        rules, keys = reset(servers)
        say(f"Removed {counted(rules, 'rule')} and {counted(keys, 'key')}. The next start is a first start.")
