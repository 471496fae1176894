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


def departments(file):
    """Arguments for 200 products that sell once each, in departments that always meet, and one real pair."""
    baskets = "tea,cup\n" * 15 + "".join(f"a{n},b{n}\n" for n in range(100))
    edges = "".join(f"a{n},a-{n}\na-{n},A\nb{n},b-{n}\nb-{n},B\n" for n in range(100))
    return [
        file("baskets.csv", baskets),
        "--taxonomy",
        file("t.csv", "child,parent\n" + edges),
        "--layout",
        "rows",
    ]


def test_rules_about_departments_cover_no_product(run, file):
    result = run("tune", *departments(file))
    assert ["0.7", "81", "3", "2", "0.0%", "0.0%"] in [row[:-1] for row in table_rows(result)]
    assert "name 1.0% of the products sold and give 1 highlight with a median lift of 7.7" in result.stdout
    assert "min_support = 0.1\n" in result.stdout


def test_for_cross_sell_it_goes_by_highlights_and_keeps_the_flags_given(run, records, file):
    arguments = departments(file)
    result = run(
        "tune", *arguments, "--recipe", "cross-sell", "--ignore", "a1", "--support", 0.5, "--support", 0.1
    )
    assert [row[4:6] for row in table_rows(result)] == [["0", "-"], ["1", "7.7"]]
    suggestion = result.stdout[result.stdout.index("# Suggested") :]
    assert tomllib.loads(suggestion) == {
        "mining": {"recipe": "cross-sell", "ignore": ["a1"], "min_support": 0.1}
    }
    assert len(records(*arguments, "--config", file("s.toml", suggestion), "--show", "highlights")) == 1


def test_for_bought_together_it_goes_by_full_pages(run, file):
    baskets = file("baskets.csv", "a,b,c,d,e,f\n" * 60 + "u,v,w,x,y,z\n" * 30 + "rare\n")
    result = run(
        "tune", baskets, "--layout", "rows", "--recipe", "bought-together", "--support", 0.5, "--support", 0.2
    )
    assert [row[4:6] for row in table_rows(result)] == [["50.0%", "50.0%"], ["100.0%", "100.0%"]]
    assert "min_support = 0.2\n" in result.stdout
