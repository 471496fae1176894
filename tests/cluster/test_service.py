import pytest

from tests.oracle import Oracle
from tests.service.stepping import BASKETS


@pytest.mark.slow
def test_the_service_waits_for_its_scheduler_and_then_counts_there(apache_deployment, cluster):
    deployment, oracle = apache_deployment, Oracle()
    deployment.configure(cluster={"scheduler": cluster.address})
    cluster.start_scheduler()
    deployment.send(BASKETS)
    oracle.add(BASKETS)
    instance = deployment.start()
    instance.wait_for(
        lambda: f"join the Dask scheduler at {cluster.address}" in instance.log(), "a logged wait"
    )
    assert instance.status()["model"] is None

    cluster.start_workers()
    instance.wait_exact(len(BASKETS))
    assert deployment.rule_counts() == oracle.rules()

    change = {"op": "insert", "id": "breakfast", "children": ["tea", "jam"]}
    deployment.change(change)
    oracle.change(change)
    instance.wait_for(lambda: deployment.rule_counts() == oracle.rules(), "the rules of the new category")
    assert instance.stop() == 0
    assert "Traceback" not in instance.log()
