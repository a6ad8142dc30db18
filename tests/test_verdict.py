"""Kappa, the differences between methods, the verdict, and negations as content words."""

import json
from itertools import combinations

import pytest
from conftest import add, planted_files, trained
from typer.testing import CliRunner

import sag_core
from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.analysis.comparison import compare
from sag_core.cli import app
from sag_core.explain.explainer import Explainer
from sag_core.metrics.overlap import Overlap
from sag_core.results.alignment import AlignmentResults


def test_kappa_is_cohens_and_is_zero_on_average_for_any_number_of_random_words():
    from sklearn.metrics import cohen_kappa_score

    words, marked = range(6), {1, 4}
    for size in range(7):
        selections = list(map(set, combinations(words, size)))
        kappas = [Overlap.of(selected, marked).kappa(6) for selected in selections]
        assert sum(kappas) == pytest.approx(0, abs=1e-9)
        flags = ([word in chosen for word in words] for chosen in (selections[0], marked))
        assert kappas[0] == pytest.approx(cohen_kappa_score(*flags))
    assert Overlap.of(marked, marked).kappa(6) == 1
    assert Overlap.of(marked, marked).kappa(2) is None


def results_on(workspace, keyphrase, marked, count=12, methods=("rubric",), **options):
    text = "cold glass does not leak"
    spans = [{"start": (at := text.index(marked)), "end": at + len(marked)}]
    dataset, _ = add(
        workspace,
        a_csv="answer_id,text\n" + "".join(f"{n},{text}\n" for n in range(count)),
        r_csv=f"keyphrase\n{keyphrase}\n",
        h_jsonl="\n".join(
            json.dumps({"answer_id": n, "annotator": "p", "spans": spans}) for n in range(count)
        ),
    )
    explainer = Explainer(dataset, matcher="regexp")
    return AlignmentResults(Alignment(explainer, AlignOptions(**options)), methods)


@pytest.mark.parametrize(
    ("keyphrase", "marked", "count", "opening"),
    [
        ("cold", "cold", 12, "Rubric cues (1.00) agrees with people's highlights more than chance"),
        ("cold", "glass", 12, "No method agrees with people's highlights clearly more than chance"),
        ("cold", "cold", 9, "It is too early to say which method agrees"),
        ("cold", "cold glass does not leak", 12, "There is no verdict: every content word is"),
    ],
)
def test_the_verdict_claims_no_more_than_the_figures(workspace, keyphrase, marked, count, opening):
    sentences = results_on(workspace, keyphrase, marked, count).verdict()
    assert sentences[0].startswith(opening)
    assert ("Rubric cues (-0.50) is below chance." in sentences) == (marked == "glass")


@pytest.mark.parametrize(("counts", "every", "marked"), [(False, 3, 1), (True, 4, 2)])
def test_negations_count_only_when_asked(workspace, counts, every, marked):
    alignment = results_on(workspace, "cold", "not leak", count_negations=counts).alignment
    assert alignment.scores("all-words")[0].overlap == Overlap(marked, every, marked)
    assert alignment.k_of(alignment.cases[0]) == marked
    assert compare(alignment, alignment.cases[0], ["all-words"]).rows[0].jaccard == marked / every


@pytest.mark.parametrize("option", ["word_types", "stop_words_compete", "count_negations"])
def test_both_baselines_have_a_kappa_of_zero_under_any_option(workspace, option):
    explainer = Explainer(add(workspace, **planted_files(30, 0))[0])
    for baseline in Alignment(explainer, AlignOptions(**{option: True})).summary([]):
        assert (baseline.kappa.value, baseline.kappa.low, baseline.kappa.high) == (0, 0, 0)


def test_the_command_the_library_and_the_report_give_one_verdict(workspace):
    trained(add(workspace, **planted_files(70, 30))[0], grader="regexp-rule")
    run, methods = sag_core.open_run("run"), ["rubric", "justification", "evidence"]
    command = ["align", "run", *(f"--method={method}" for method in methods)]
    printed = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert CliRunner().invoke(app, command).stdout.startswith(printed["verdict"])
    results = run.alignment_results(methods)
    assert results.names[0] == "verdict"
    assert results.table("verdict").attrs["caption"] == printed["verdict"]
    assert printed["verdict"][:25] in run.report(methods)

    origin = printed["evidence"]
    assert 0 < origin["learnt_from_fewest"] <= origin["learnt_from"] < origin["annotated"] == 70
    assert f"{origin['learnt_from']} of the 70 answers" in printed["verdict"]
    by_name = {row["method"]: row for row in printed["methods"]}
    assert len(printed["differences"]) == len(results.table("differences")) == 3
    for row in printed["differences"]:
        for measure in ("kappa", "jaccard"):
            gap = by_name[row["first"]][measure] - by_name[row["second"]][measure]
            assert row[measure] == pytest.approx(gap)
            assert row[f"{measure}_ci"][0] <= row[measure] <= row[f"{measure}_ci"][1]
    counting = CliRunner().invoke(app, [*command, "--json", "--count-negations"])
    assert json.loads(counting.stdout)["options"]["count_negations"]
