import asyncio
import ssl
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
import trustme

from stream_miner.local.processes import free_port
from stream_miner.local.redis_server import LocalRedis


@pytest.fixture
def certificates(tmp_path):
    """An authority, and one certificate with its key that serves both servers and clients."""
    authority = trustme.CA()
    files = SimpleNamespace(ca=tmp_path / "ca.pem", own=tmp_path / "certificate.pem")
    authority.cert_pem.write_to_path(files.ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(files.own)
    return files


@pytest.fixture
def tls_redis(certificates):
    """A server that wants TLS and a client certificate. `tls_url(user)` gives its address."""
    ca, own, port = certificates.ca, certificates.own, free_port()
    files = (f"tls-ca-cert-file {ca}", f"tls-cert-file {own}", f"tls-key-file {own}")
    with LocalRedis(f"tls-port {port}", *files) as server:
        server.tls_url = lambda user: f"rediss://{user}@127.0.0.1:{port}?ssl_ca_certs={ca}&ssl_certfile={own}"
        yield server


@pytest.fixture
def tls_front(local_broker, certificates):
    """The port of a proxy that wants TLS and a client certificate, which the local broker cannot."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates.ca)
    context.load_cert_chain(certificates.own)
    context.verify_mode = ssl.CERT_REQUIRED
    port, done = free_port(), threading.Event()

    async def forward(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    async def relay(client_reader, client_writer):
        broker_reader, broker_writer = await asyncio.open_connection(*local_broker.address.split(":"))
        with suppress(asyncio.CancelledError):
            await asyncio.gather(forward(client_reader, broker_writer), forward(broker_reader, client_writer))

    async def serve():
        server = await asyncio.start_server(relay, "127.0.0.1", port, ssl=context)
        await asyncio.to_thread(done.wait)
        server.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    yield port
    done.set()
    thread.join()
