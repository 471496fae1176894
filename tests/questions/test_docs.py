from tests.test_docs import ROOT, blocks


def test_the_example_of_the_questions_page_holds():
    (example,) = blocks(ROOT / "docs/questions.md", "python")
    exec(example, {})
