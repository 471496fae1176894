"""A refused category change that items carry is reported, and the basket counts once."""

from tests.cli.test_loads import running
from tests.events.samples import ga4, ga4_item, ga4_purchase


def test_the_refusal_is_a_dead_letter_a_log_line_and_a_metric(apache_deployment, caplog, run):
    deployment = apache_deployment
    deployment.configure(events={"baskets": {"web": {"preset": "ga4"}}})
    deployment.change({"op": "delete", "id": "bag"})
    with running(deployment) as instance:
        instance.until(instance.instance.ready)
        purchase = ga4_purchase(None, ga4_item("bag", "Packing"), ga4_item("pot", "Tools"), ga4_item("tea"))
        deployment.produce(deployment.transactions_topic, [ga4(purchase)])
        instance.until_exact(1)
        (letter,) = deployment.dead_letters()
        assert letter["value"] == deployment.records(deployment.transactions_topic)[0].value()
        assert letter["error"].startswith("The basket itself counted")
        assert "cannot move 'bag': it is deleted" in letter["error"]
        assert "cannot move 'bag'" in caplog.text
        assert instance.metric("dead_letters_total") == 1
        assert {node for x, y in deployment.rules() for node in x | y} == {"category:Tools", "pot", "tea"}

        resent = run("dead-letters", "--resend", "--again", "--config", deployment.config)
        assert "Left out 1" in resent.stderr
        assert len(deployment.records(deployment.transactions_topic)) == 1
