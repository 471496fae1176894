from stream_miner.cli.options import ConfigOption


def command(config: ConfigOption = None) -> None:
    """Go on without the records that Kafka lost before they were read. `status` lists them first."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import say
    from stream_miner.kafka.wanted import input_names
    from stream_miner.service.gaps import accept_gaps

    with deployment(config) as servers:
        servers.require_same_deployment()
        gaps = accept_gaps(servers.store, servers.topics, input_names(servers.settings))
        for gap in gaps:
            say(f"{gap} Accepted: reading goes on at offset {gap.accepted.offset}.")
        if not gaps:
            say("There is no gap to accept.")
