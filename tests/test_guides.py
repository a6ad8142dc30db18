"""The commands of the manual's three guides lead to the results that they promise."""

import pandas as pd
from guides import blocks, commands
from test_paper_figures import needs_chrome

import sag_core


def follow(sag, guide):
    """Run the guide's commands, except for the dashboard, and return all that they print."""
    assert all(program == "sag" for program, *_ in commands(guide))
    return " ".join(sag(*words) for _, *words in commands(guide) if words != ["app"])


@needs_chrome
def test_the_researcher_gets_figures_for_a_paper(workspace, source_folder, sag):
    printed = follow(sag, "researcher")
    assert "Kappa" in printed and "All words" in printed
    figures = source_folder / "figures"
    assert list(figures.glob("*.tex")) and len(list(figures.glob("*.pdf"))) > 1
    assert (figures / "answer.pdf").read_bytes().startswith(b"%PDF")
    assert (source_folder / "reviewer.zip").exists()


def test_the_chooser_gets_the_verdict_that_the_guide_quotes(workspace, source_folder, sag):
    printed = " ".join(follow(sag, "choosing").split())
    [verdict] = blocks("choosing", "text")
    assert [line for line in verdict.splitlines() if line not in printed] == []
    files = "".join(file.read_text("utf-8") for file in source_folder.glob("examples/graders/*"))
    assert set("".join(blocks("choosing", "csv")).splitlines()) <= set(files.splitlines())


def test_the_teacher_gets_a_gradebook_with_names(workspace, source_folder, sag):
    # The library stands in for the Grade page, which has its own tests in a browser.
    *_, header = pd.read_csv("examples/class.csv")
    data = sag_core.load("examples/class.csv", name="class", answer_columns=[header])
    [model_answer] = blocks("teacher", "text")
    question = data.questions()[["question_id"]].assign(reference=model_answer.strip(), max_score=4)
    marking = sag_core.load(question, name="class", update=True).marking()
    assert marking.ideas()["idea"].nunique() == 4
    for score, answer_id in enumerate(marking.queue()["answer_id"]):
        marking.mark(answer_id, score % 5)

    follow(sag, "teacher")
    folder = source_folder / "handed-back"
    assert len(pd.read_csv(folder / "moodle.csv")) == 30
    assert "Student 30" in (folder / "feedback.html").read_text("utf-8")
