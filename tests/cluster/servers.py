"""Dask's own scheduler and worker commands on loopback, and a relay that counts the miner's traffic."""

import os
import socket
import socketserver
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread

from stream_miner.local.processes import free_port, tethered, wait_for

# Even without a dashboard each process serves HTTP, by default on a fixed port.
PRIVATE = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
PROJECT = Path(__file__).parents[2]


class DaskCluster(ExitStack):
    """Starts nothing until asked. `variables` join the environment of every process."""

    def __init__(self, folder, protocol="tcp", **variables):
        super().__init__()
        self.port = free_port()
        self.address = f"{protocol}://127.0.0.1:{self.port}"
        self._folder, self._protocol = Path(folder), protocol
        self._variables = {"PYTHONPATH": str(PROJECT), "DASK_TEMPORARY_DIRECTORY": str(folder)} | variables
        self._started = 0

    def start_scheduler(self):
        process, log = self._start(["scheduler", "--port", str(self.port)])
        _wait_for_line(process, log, "Scheduler at")
        return process

    def start_workers(self, count=1, threads=1, options=(), python=(), **variables):
        """Returns their processes once all have joined."""
        arguments = ["worker", self.address, "--nthreads", str(threads), "--no-nanny", *options]
        started = [self._start(arguments, python, **variables) for _ in range(count)]
        for process, log in started:
            _wait_for_line(process, log, "Registered to")
        return [process for process, _ in started]

    def _start(self, arguments, python=(), **variables):
        self._started += 1
        log = self._folder / f"{arguments[0]}-{self._started}.log"
        command = [sys.executable, *python, "-m", "dask", *arguments, "--protocol", self._protocol, *PRIVATE]
        with log.open("wb") as file:
            options = {"env": os.environ | self._variables | variables, "stdout": file, "stderr": file}
            return self.enter_context(tethered(command, cwd=self._folder, **options)), log


def _wait_for_line(process, log, text):
    def is_logged():
        assert process.poll() is None, log.read_text()
        return text in log.read_text()

    wait_for(is_logged, f"{text!r} in {log}")


class Relay(socketserver.ThreadingTCPServer):
    """Stands between a miner and its scheduler, through which all of a miner's traffic goes."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"tcp://127.0.0.1:{self.server_address[1]}"
        self._port, self._sent, self._received = port, [], []
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def sent(self):
        return sum(self._sent)

    @property
    def received(self):
        return sum(self._received)

    def finish_request(self, miner, _):
        with socket.create_connection(("127.0.0.1", self._port)) as scheduler:
            Thread(target=_copy, args=(scheduler, miner, self._received), daemon=True).start()
            _copy(miner, scheduler, self._sent)


def _copy(source, target, sizes):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 20):
            sizes.append(len(data))
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
