"""A shared grader on questions that it never saw. A right answer has the reference's word."""

import csv
import io
import json
import sys
from itertools import permutations

import pandas as pd
import pytest
from conftest import FILLERS, add, current, environment, trained
from sklearn.metrics import f1_score
from test_pages import click, html, opened
from test_plugins import do_jobs

import sag_core
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.proposals import store_proposals
from sag_core.errors import SagError
from sag_core.progress import SILENT
from sag_core.store.workspace import open_workspace

WORDS = FILLERS[:4]
QUESTIONS = "question_id,prompt,reference,max_score\n"
ANSWERS = "question_id,answer_id,text\nnew,1,the salt\nnew,2,the leaf\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory, tiny_encoder):
    """Twelve questions, of which the first and the last have only test rows."""
    workspace = open_workspace(tmp_path_factory.mktemp("unseen"))
    questions, answers = QUESTIONS, "question_id,answer_id,text,score,split\n"
    pairs = permutations(WORDS, 2)
    for number, (topic, right) in enumerate(pairs):
        questions += f"q{number},the {topic}?,{right},1\n"
        given = [*[right] * 3, *(word for word in WORDS if word != right)]
        for copy, split in enumerate(["test", "dev", "train", "train"]):
            answers += "".join(
                f"q{number},{copy}-{n},the {word},{int(word == right)},"
                f"{'test' if number in (0, 11) else split}\n"
                for n, word in enumerate(given)
            )
    dataset, _ = add(workspace, "bank", q_csv=questions, a_csv=answers)
    trained(dataset, "shared", encoder=tiny_encoder, shared=True, epochs=25, learning_rate=2e-3)
    trained(dataset, "own", grader="quick", question_ids=("q1",))
    return workspace.home


@pytest.fixture
def run(home, tiny_encoder, monkeypatch):
    for name, value in environment(home, tiny_encoder).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it
    return sag_core.open_run("shared")


def new_question(**cells):
    cells = {"prompt": "the plant?", "reference": "salt", "max_score": 1, **cells}
    return pd.DataFrame([{"question_id": "new", **cells}])


def test_unseen_questions_get_their_own_figures(run, sag):
    frame, scored = run.evaluate(), run.predictions()
    assert list(frame.question_id[frame.unseen]) == ["q0", "q11"]
    printed, is_unseen = (
        json.loads(sag("evaluate", "shared", "--json")),
        scored.question_id.isin(["q0", "q11"]),
    )
    for name, own in (("seen", scored[~is_unseen]), ("unseen", scored[is_unseen])):
        figures = printed[f"{name}_questions"]
        assert figures["n"] == len(own) and figures == frame.attrs[f"{name}_questions"]
        assert figures["macro_f1"] == pytest.approx(
            f1_score(own.score, own.predicted, average="macro")
        )
        assert figures["qwk"] > 0.8
    assert "Seen and unseen questions" in sag("evaluate", "shared")
    assert "Unseen" in html(opened("scores", dataset="bank", run="shared"))
    assert "unseen_questions" not in sag_core.open_run("own").evaluate().attrs


def test_a_new_question_is_graded_by_its_reference(run, sag, tmp_path):
    texts = ["the salt", "the leaf"]
    assert list(run.grade(texts, questions=new_question()).predicted) == [1, 0]
    assert list(run.grade(texts, questions=new_question(reference="leaf")).predicted) == [0, 1]
    assert list(run.grade(texts, questions=new_question(levels="0 5", max_score=5)).predicted) == [
        5,
        0,
    ]
    (tmp_path / "a.csv").write_text(ANSWERS + "q1,3,the cell\n")
    new_question().to_csv(tmp_path / "q.csv", index=False)
    printed = sag("grade", "shared", tmp_path / "a.csv", "--questions", tmp_path / "q.csv")
    assert [row["predicted"] for row in csv.DictReader(io.StringIO(printed))] == ["1", "0", "0"]
    assert "needs its prompt" in sag("grade", "shared", tmp_path / "a.csv", fails=True)
    assert "new" not in run.stored.record.questions


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"max_score": 3}, "scale, 0 to 3, does not have the steps of the grader's, 0 to 1"),
        ({"max_score": None}, "it has no scale"),
        ({"reference": ""}, "reads the question's reference, and it has none"),
        ({"language": "ja"}, "no question in its language"),
        ({"question_id": "q1"}, "has another question q1"),
    ],
)
def test_a_question_that_does_not_fit_is_refused(run, cells, cause):
    with pytest.raises(SagError, match=cause):
        run.grade(["the salt"], questions=new_question(**cells))


def test_a_grader_that_does_not_read_the_question_is_refused(run):
    with pytest.raises(SagError, match="knows only the questions that it was made for"):
        sag_core.open_run("own").grade(["the salt"], questions=new_question())


@pytest.mark.parametrize("name", ["new", "q0"])  # the run's own q0 has another reference
def test_the_grade_page_scores_a_new_question_once_asked_to(run, name):
    workspace, answers = open_workspace(), ANSWERS.replace("new", name)
    dataset, _ = add(workspace, name, a_csv=answers, q_csv=f"{QUESTIONS}{name},the plant?,leaf,3\n")
    page = opened("grade", dataset=name)
    assert "does not have the steps" in str([caption.value for caption in page.caption])
    add(workspace, name, q_csv=f"{QUESTIONS}{name},the plant?,leaf,1\n")
    assert Gradebook(current(dataset)).fitting_runs(name) == ([run.stored], None)
    store_proposals(current(dataset), run.stored, name, SILENT)

    # Scores that were made under an earlier reference must not be offered.
    add(workspace, name, q_csv=f"{QUESTIONS}{name},the plant?,salt,1\n")
    page = opened("grade", dataset=name)
    next(box for box in page.selectbox if box.label == "Grader").select("run shared").run()
    assert not do_jobs(dataset)
    click(page.run(), next(b.label for b in page.button if str(b.key).startswith("regrade")))
    assert "never saw this question" in str([caption.value for caption in page.caption])
    sheet = sag_core.open_dataset(name).final_scores()
    assert list(sheet.predicted) == [1, 0]
    assert all(
        own.highlights for own in Gradebook(current(dataset)).review(name).proposals.values()
    )
