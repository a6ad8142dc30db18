"""A file of outputs gives a run for each of its graders, conditions and repeats."""

import io

import pandas as pd
import pytest
from conftest import add

import sag_core
from sag_core.errors import SagError
from sag_core.store.results.runs import load_graded


@pytest.fixture
def data(workspace):
    add(workspace, a_csv="answer_id,text,score\n1,a,1\n2,b,0\n")
    return sag_core.open_dataset("d")


def attached(data, text, **options):
    """Each run's scores, by its name."""
    runs = data.attach_graders("r", predictions=pd.read_csv(io.StringIO(text)), **options)
    return {n: [one.prediction.score for one in load_graded(run.stored)] for n, run in runs.items()}


LONG = "answer_id,predicted\nA,1,1\nA,2,0\nB,1,0\nB,2,0\n"
WIDE = "answer_id,A,B\n1,1,0\n2,0,0\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"grader,{LONG}", {}),
        (f"model,{LONG}", {}),
        (f"condition,{LONG}", {}),
        (f"judge,{LONG}", {"columns": {"grader": "judge"}}),
        (WIDE, {"grader_columns": ["A", "B"]}),
        (WIDE.replace("A,B", "grader:A,grader:B"), {}),
    ],
)
def test_each_grader_gets_a_run(data, text, options):
    assert attached(data, text, **options) == {"r A": [1, 0], "r B": [0, 0]}


def test_conditions_and_repeats_are_in_the_names_and_rows_can_be_chosen(data):
    text = "grader,shots,answer_id,x,y\nA,0,1,1,0\nA,0,2,0,0\nA,5,1,1,1\nA,5,2,1,1\n"
    columns = {"repeat:1": "x", "repeat:2": "y"}
    with pytest.raises(SagError, match=r"differ in “shots”.*--column condition=shots"):
        attached(data, text, columns=columns)
    assert attached(data, text, columns=columns, where={"shots": 0}) == {
        "r A #1": [1, 0],
        "r A #2": [0, 0],
    }
    every = attached(data, text, columns=columns | {"condition": "shots"})
    assert list(every) == ["r A (0) #1", "r A (0) #2", "r A (5) #1", "r A (5) #2"]


def test_attaching_again_stores_nothing_and_a_taken_name_stores_none(data):
    attached(data, f"grader,{LONG}")
    attached(data, f"grader,{LONG}")
    with pytest.raises(SagError, match="already a run “r B”"):
        attached(data, "grader,answer_id,predicted\n0,1,1\nB,1,1\n")
    assert sorted(data.runs()) == ["r A", "r B"]


def test_a_grader_with_no_score_is_named_and_the_others_get_their_runs(data, capsys):
    assert list(attached(data, f"grader,{LONG}C,1,error\n")) == ["r A", "r B"]
    assert "There is no run for “C”" in capsys.readouterr().err
