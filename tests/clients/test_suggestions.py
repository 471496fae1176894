"""The Java reader suggests what brute force does, to the last bit of each score. So does Python's."""

import msgspec

from stream_miner.publishing.marker import MARKER_KEY
from tests.clients.answers import expected_answers, varied_requests
from tests.clients.record import Record
from tests.clients.recordings import ReplayTopics
from tests.publishing.shops import Publisher
from tests.rules.test_recommend import NODES, shop


def test_random_shops_and_requests(apache_kafka, open_reader):
    topics, publisher = ReplayTopics(apache_kafka).create(), Publisher()
    requests = varied_requests([], NODES, 60)
    with open_reader(apache_kafka.address, topics.rules) as reader:
        for number, seed in enumerate((0, 3, 7, 10), 1):
            model, oracle = shop(seed)
            version = publisher.publish(model, number)
            # That publisher leaves `max_length` out.
            marker = msgspec.structs.replace(version.marker, max_length=model.settings.max_length)
            version.model_records[-1] = MARKER_KEY, msgspec.json.encode(marker)
            topics.replay(
                Record(topic, "0", str(number), key, value)
                for topic, records in (("rules", version.rule_records), ("model", version.model_records))
                for key, value in records
            )
            expected = expected_answers(
                oracle, [], [], requests, [node.id for node in model.catalogue.nodes()]
            )
            reader.wait_for_version(number)
            reader.assert_answers(expected | {"version": number}, [], [])
