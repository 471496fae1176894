import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from stream_miner.web import answers
from stream_miner.web.access import AccessGuard
from stream_miner.web.server import MAX_BODY_BYTES
from tests.web.servers import serving

OPEN = ["/healthz", "/readyz", "/metrics"]
GUARDED = [
    "/",
    "/status",
    "/rules",
    "/recommend?items=a",
    "/nodes",
    "/changes",
    "/openapi.json",
    "/static/page.css",
]


def codes(client, paths, **options):
    return {client.get(path, **options).status_code for path in paths}


def test_probes_status_and_metrics_follow_the_service():
    with serving() as service:
        assert codes(service.client, OPEN + GUARDED) == {200}
        assert service.client.get("/status").json() == service.status
        assert "baskets_total 3.0" in service.client.get("/metrics").text

        service.ready = False
        assert [service.client.get(path).status_code for path in OPEN] == [200, 503, 200]
        service.healthy = False
        assert service.client.get("/healthz").status_code == 503


def test_a_port_in_use_is_an_error_that_names_the_setting():
    with (
        serving() as first,
        pytest.raises(OSError, match=rf"http\.port {first.server.port}"),
        serving(port=first.server.port),
    ):
        pass


def test_a_token_guards_everything_but_health_and_metrics():
    with serving(token="s3cret") as service:
        client = service.client
        assert codes(client, OPEN) == {200}
        assert codes(client, GUARDED) == {401}
        for wrong in (b"Bearer s3cre", b"Bearer", b"Basic ???", b"Basic \xe9", b"Bearer \xe9", b"s3cret"):
            assert codes(client, ["/rules"], headers={"Authorization": wrong}) == {401}
        assert codes(client, GUARDED, headers={"Authorization": "Bearer s3cret"}) == {200}
        assert codes(client, GUARDED, auth=("anyone", "s3cret")) == {200}


def test_beyond_loopback_without_a_token_only_health_and_metrics_answer():
    guard = AccessGuard(PlainTextResponse("served"), token=None, on_loopback=False)
    client = TestClient(guard, "http://localhost")

    assert codes(client, OPEN) == {200}
    assert codes(client, GUARDED) == {403}
    assert "http.token" in client.get("/rules").json()["detail"]


def test_without_a_token_only_loopbacks_own_names_are_served():
    with serving() as service:
        for host, code in {"localhost:1": 200, "[::1]:9464": 200, "127.0.0.1.example.com": 403}.items():
            assert codes(service.client, ["/status"], headers={"Host": host}) == {code}


def test_a_body_past_the_limit_is_refused():
    with serving() as service:
        assert service.client.post("/recommend", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413


def test_rules_that_cannot_be_read_are_a_503_with_the_reason(monkeypatch):
    monkeypatch.setattr(answers, "FIRST_READ_SECONDS", 0.05)
    with serving(TimeoutError("topic rules cannot be read")) as service:
        response = service.client.get("/rules")

    assert (response.status_code, response.json()["detail"]) == (503, "topic rules cannot be read")
