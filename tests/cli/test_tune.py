import tomllib

from tests.data import data_path


def table_rows(result):
    return [line.split() for line in result.stdout.splitlines() if line.startswith("0.")]


def test_each_support_shows_its_counts_and_coverage(run, clothes):
    result = run("tune", *clothes[:3], "--min-confidence", 0.6, "--support", 0.3, "--support", 0.6)
    # Of five products, the four rules at 0.3 name Boots alone, and a category of each.
    assert [row[:-1] for row in table_rows(result)] == [
        ["0.6", "4", "2", "0", "0.0%", "0.0%"],
        ["0.3", "2", "10", "4", "20.0%", "100.0%"],
    ]


def test_the_suggestion_is_a_config_that_gives_what_it_promises(run, records, file):
    groceries = data_path("groceries/baskets.jsonl.gz")
    result = run("tune", groceries)
    assert ["0.01", "99", "333", "15"] in [row[:4] for row in table_rows(result)]
    suggestion = result.stdout[result.stdout.index("# Suggested") :]
    assert tomllib.loads(suggestion)["mining"]["min_support"] * 9835 > 9
    assert (
        f": {len(records(groceries, '--config', file('suggested.toml', suggestion))):,} rules" in suggestion
    )


def test_it_stops_where_there_are_too_many_itemsets(run, file):
    path = file("baskets.csv", "a,b\n" * 5 + ",".join("abcdefghijkl"))
    result = run("tune", path, "--max-itemsets", 50, "--support", 0.5, "--support", 0.1)
    assert [row[0] for row in table_rows(result)] == ["0.5"]
    assert "Stopped at support 0.1" in result.stderr
    assert "min_support = 0.5" in result.stdout


def test_it_says_why_there_is_nothing_to_suggest(run, file):
    assert "No two nodes share" in run("tune", file("baskets.csv", "a\nb\n")).stderr


def test_where_products_are_too_rare_it_goes_by_their_categories(run, file):
    baskets = file("baskets.csv", "tea,cup\n" * 12 + "".join(f"a{n},b{n}\n" for n in range(100)))
    edges = "".join(f"a{n},A\nb{n},B\n" for n in range(100))
    result = run(
        "tune", baskets, "--taxonomy", file("taxonomy.csv", "child,parent\n" + edges), "--layout", "rows"
    )
    assert "99% of the products sold, through their categories" in result.stdout
    assert "min_support = 0.7\n" in result.stdout
