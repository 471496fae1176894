from stream_miner.cli.app import app

app(prog_name="stream-miner")
