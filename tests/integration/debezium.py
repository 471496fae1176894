"""PostgreSQL, and Debezium's connector for it in a standalone Kafka Connect."""

import os
import pwd
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from stream_miner.local.apache_kafka import KAFKA_VERSION, LOGGING_JAR
from stream_miner.local.java import JavaServer, fetch_jars, java_command
from stream_miner.local.processes import free_port, tethered, wait_for
from stream_miner.local.programs import find_program

DEBEZIUM_VERSION = "3.7.1.Final"


class Postgres:
    def __init__(self, programs, port):
        self.port = port
        self._psql = [programs / "psql", "-X", f"postgresql://postgres@127.0.0.1:{port}/postgres", "-c"]

    def run(self, sql):
        subprocess.run([*self._psql, sql], check=True)

    def answers(self):
        return subprocess.run([*self._psql, "SELECT 1"], capture_output=True).returncode == 0


@contextmanager
def running_postgres():
    programs, port = Path(find_program("initdb", package="postgresql")).resolve().parent, free_port()
    with tempfile.TemporaryDirectory(prefix="stream-miner-") as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # It refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        initdb = [
            "--username=postgres",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
            "data",
        ]
        subprocess.run([programs / "initdb", *initdb], check=True, **options)
        server = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "--wal_level=logical"]
        with tethered([programs / "postgres", *server], **options) as process:
            try:
                postgres = Postgres(programs, port)
                wait_for(postgres.answers, "PostgreSQL to start")
                yield postgres
            finally:
                process.send_signal(signal.SIGQUIT)  # A kill would leave its shared memory behind.
                process.wait()


def debezium(broker, postgres, prefix):
    """A server that sends each table's changes to topic PREFIX.public.TABLE, in Connect's default JSON."""
    jars = fetch_jars(
        f"org.apache.kafka:connect-runtime:{KAFKA_VERSION}",
        f"io.debezium:debezium-connector-postgres:{DEBEZIUM_VERSION}",
        LOGGING_JAR,
    )
    worker = {
        "bootstrap.servers": broker.address,
        "listeners": f"http://127.0.0.1:{free_port()}",
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "offset.storage.file.filename": "offsets",
        "plugin.discovery": "service_load",  # Scanning every jar takes long.
    }
    connector = {
        "name": prefix,
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.hostname": "127.0.0.1",
        "database.port": postgres.port,
        "database.user": "postgres",
        "database.dbname": "postgres",
        "topic.prefix": prefix,
        "poll.interval.ms": 50,
    }
    files = {"worker.properties": worker, "connector.properties": connector}
    command = java_command(jars, "org.apache.kafka.connect.cli.ConnectStandalone", *files)
    return JavaServer("Kafka Connect", command, files, started="Processing messages")
