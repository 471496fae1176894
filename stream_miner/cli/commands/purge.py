from stream_miner.cli.options import ConfigOption


def command(config: ConfigOption = None) -> None:
    """Erase deleted, replaced and expired baskets from Redis now. The service does it twice a day."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import say
    from stream_miner.errors import RefusedError
    from stream_miner.operations.purge import purge
    from stream_miner.wording import counted

    with deployment(config) as servers:
        unread = purge(servers)
        say("Redis now holds nothing of the baskets that were deleted, replaced or expired.")
        if unread:
            raise RefusedError(
                f"The service has yet to read {counted(unread, 'record')}, and a delete among them has not "
                "taken effect. Purge again once `status` shows no lag."
            )
