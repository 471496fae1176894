from tests.oracle import Oracle
from tests.service.stepping import BASKETS


def test_the_service_waits_for_its_scheduler_and_then_counts_there(local_deployment, cluster):
    deployment, oracle = local_deployment, Oracle()
    deployment.configure(cluster={"scheduler": cluster.address})
    cluster.start_scheduler()
    deployment.send(BASKETS)
    oracle.add(BASKETS)
    copy = deployment.start()
    copy.wait_for(lambda: f"join the Dask scheduler at {cluster.address}" in copy.log(), "a logged wait")
    assert copy.status()["model"] is None

    cluster.start_workers()
    copy.wait_exact(len(BASKETS))
    assert deployment.rule_counts() == oracle.rules()

    change = {"op": "insert", "id": "breakfast", "children": ["tea", "jam"]}
    deployment.change(change)
    oracle.change(change)
    copy.wait_for(lambda: deployment.rule_counts() == oracle.rules(), "the rules of the new category")
    assert copy.stop() == 0
    assert "Traceback" not in copy.log()
