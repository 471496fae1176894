from stream_miner.publishing.departures import DepartureLog

DAY = 24 * 3600 * 1000


def keys(count):
    return [b"%d" % number for number in range(count)]


def test_a_large_change_outlasts_the_small_ones_for_a_day():
    log = DepartureLog()
    log.add(1, keys(2000))
    log.add(1, [b"late"] * 5)
    for version in range(2, 500):
        log.add(version, keys(1))

    assert [each.version for each in log.kept] == [*range(499, 399, -1), 1]
    assert (log.kept[-1].total, len(log.kept[-1].keys)) == (2005, 2005)
    log.add(DAY + 1, keys(1))
    assert log.kept[-1].version > 1


def test_totals_stay_whole_when_keys_are_dropped_for_room():
    log = DepartureLog()
    for version in range(1, 9):
        log.add(version, keys(12_000))

    assert [each.total for each in log.kept] == [12_000] * 8
    assert [len(each.keys) for each in log.kept] == [10_000] * 5 + [0] * 3
