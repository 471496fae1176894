import typer

from stream_miner.cli.options import ConfigOption, YesOption


def command(config: ConfigOption = None, yes: YesOption = False) -> None:
    """Make the stored deployment take these topics, this cluster or this window. Shows what that loses."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import say
    from stream_miner.operations.adopt import adopt, plan_adoption

    with deployment(config) as servers:
        name, adoption = servers.settings.name, plan_adoption(servers)
        if adoption is None:
            say(f"{name} already has this cluster, these topics and this window.")
            return
        say(f"These settings differ from the stored {name}: {'; '.join(adoption.differences)}.")
        for consequence in adoption.consequences:
            say(f"- {consequence}", "yellow")
        if not yes:
            typer.confirm("Adopt them?", abort=True, err=True)
        adopt(servers, adoption)
        say("Adopted. Restart every instance with these settings.")
