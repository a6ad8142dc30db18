import struct
from collections import Counter
from statistics import fmean

import pytest
from conftest import FILLERS, KEYWORD, ROOT, add, planted_files, trained

from sag_core.analysis.curves import summarize_curve
from sag_core.analysis.items import evaluate_items, justified_cases
from sag_core.analysis.scores import evaluate
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import METHODS
from sag_core.formats import gather_files, read_files
from sag_core.progress import Epoch, Progress
from sag_core.records import Answer
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.datasets import get_dataset, load_answers
from sag_core.store.imports import import_bundle
from sag_core.store.results.runs import get_run, list_runs, load_graded, load_trained_on
from sag_core.training import curve
from sag_core.training.folds import divide
from sag_core.training.grading import grade, load_grader
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training
from trainers.common.training_loop import Schedule


def example(workspace, language):
    import_bundle(
        workspace, language, read_files(gather_files([ROOT / "sag_core/examples" / language]))
    )
    return get_dataset(workspace, language)


def justification_f1(run):
    explainer = Explainer(run.dataset, run)
    explainer.compute("justification", justified_cases(explainer))
    return fmean(item.f1.value for item in evaluate_items(explainer))


@pytest.mark.parametrize("name", ["bert", "bilstm", "rule"])
def test_a_grader_learns_the_planted_keyword_and_reloads_the_same(planted, name):
    run = get_run(planted, name)
    graded = load_graded(run)
    assert evaluate(run).pooled.value > 0.9
    assert {g.answer.split for g in graded} == {"test"}
    again = grade(run, [g.answer for g in reversed(graded)])[::-1]
    assert [p.value for p in again] == pytest.approx([g.prediction.value for g in graded], abs=1e-5)
    assert grade(run, [Answer("q1", "blank", " ")])[0].score == 0
    assert {file.suffix for file in run.folder.rglob("*.*")} <= {
        ".json",
        ".safetensors",
        ".sha256",
        ".txt",
    }


def test_the_end_of_an_answer_longer_than_the_window_counts(planted):
    texts = [f"{'salt leaf root ' * 20}{ending}" for ending in ("plant", KEYWORD)]
    low, high = grade(get_run(planted, "bert"), [Answer("q1", "", text) for text in texts])
    assert high.value > low.value + 0.05


def test_a_small_set_is_cross_validated_and_new_answers_get_the_mean(workspace):
    dataset, _ = add(workspace, **planted_files(40, test=0))
    run = trained(dataset, epochs=1)
    graded, seen = load_graded(run), load_trained_on(run)
    assert [g.answer for g in graded] == load_answers(dataset)
    assert len(seen) == 5
    assert not any(g.answer.key in (*seen[g.model]["train"], *seen[g.model]["dev"]) for g in graded)
    new, question = Answer("q1", "new", "salt water"), run.record.questions["q1"]
    each = [load_grader(run, model).predict(question, [new])[0].value for model in range(5)]
    assert grade(run, [new])[0].value == pytest.approx(fmean(each))


@pytest.mark.parametrize("levels", [2, 5, 10])
def test_every_fold_keeps_the_mix_of_scores(levels):
    answers = [Answer("q", str(number), "", number % levels) for number in range(100)]
    for fold in range(5):
        counts = Counter(answer.score for answer in divide(answers, fold=fold, folds=5).test)
        assert counts == dict.fromkeys(range(levels), 20 // levels)


def test_a_seed_gives_the_same_run_again(workspace):
    dataset, _ = add(workspace, **planted_files(40, 5))
    runs = [trained(dataset, str(n), epochs=1, seed=seed) for n, seed in enumerate((1, 1, 2))]
    first, same, other = ([g.prediction.value for g in load_graded(run)] for run in runs)
    assert first == same != other


def test_a_shared_model_is_suggested_and_reads_the_reference(workspace):
    for name in ("a", "b", "c"):
        add(workspace, **planted_files(24, 4, name))
    dataset, _ = add(workspace, q_csv="question_id,reference\nb,green leaf\n")
    assert plan_training(dataset, TrainSettings()).suggests_shared
    run = trained(dataset, shared=True, epochs=1)
    a, b, c = (p.value for p in grade(run, [Answer(name, "", "salt") for name in "abc"]))
    assert len(run.record.models) == 1
    assert a == c != b


def test_the_papers_recipe_is_a_classifier_from_a_grid_of_three(workspace, tiny_encoder):
    dataset, _ = add(workspace, **planted_files(40, 5))
    run = trained(dataset, preset="paper", encoder=tiny_encoder)
    model = run.record.models[0]
    assert [(e.series, e.number) for e in model.curve] == [
        (f"rate {rate}", number) for rate in ("1e-05", "5e-05", "0.0001") for number in range(1, 6)
    ]
    kept = next(
        e
        for e in model.curve
        if (e.series, e.number)
        == (f"rate {model.chosen['learning rate']:g}", model.chosen["epoch"])
    )
    assert kept.dev_qwk == max(epoch.dev_qwk for epoch in model.curve)
    prediction = load_graded(run)[0].prediction
    assert prediction.confidence == max(prediction.probabilities)


def test_an_undefined_dev_qwk_is_never_the_best_epoch():
    schedule = Schedule(1, 1, 1.0, "best-qwk", 0)
    assert schedule.dev_quality(Epoch(1, -0.2, 0.9)) > schedule.dev_quality(Epoch(2, None, 0.1))


def test_an_interrupted_run_is_not_listed_and_keeps_its_finished_models(workspace):
    dataset, _ = add(workspace, **planted_files(40, test=0))
    plan = plan_training(dataset, TrainSettings(epochs=1))
    steps = []

    def interrupt(_, message):
        if message.startswith("fold 4"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(plan, "run", Progress(interrupt))
    assert list_runs(dataset) == []
    run = train(plan, "run", Progress(lambda _, message: steps.append(message[:6])))
    assert set(steps) == {"fold 4", "fold 5"}
    assert len(load_graded(run)) == 40


@pytest.mark.parametrize("grader", ["bilstm", "bert"])
def test_supervision_moves_attention_to_the_justification(workspace, grader):
    dataset, _ = add(workspace, **planted_files(100, 20))
    # Shuffled scores leave the supervision as the only thing to learn from.
    rows = "".join(
        f'{a.answer_id},"{a.text}",{1 + n // 2 % 2}\n' for n, a in enumerate(load_answers(dataset))
    )
    dataset, _ = add(workspace, a_csv=f"answer_id,text,score\n{rows}")
    shared = {"grader": grader, "epochs": 12, "matcher": "levenshtein", "threshold": 0.9}
    f1 = {
        kind: justification_f1(trained(dataset, kind, supervision=kind, **shared))
        for kind in ("rubric", "human")
    }
    plain = justification_f1(trained(dataset, grader="bilstm", epochs=12))
    assert min(f1.values()) > plain + 0.15


@pytest.mark.parametrize(
    ("language", "grader"), [("english", "bert"), ("japanese", "bilstm"), ("japanese", "span-rule")]
)
def test_each_analytic_item_has_a_score_and_a_justification(workspace, language, grader):
    options = (
        {"matcher": "levenshtein"}
        if grader == "span-rule"
        else {"supervision": "human", "epochs": 1}
    )
    run = trained(example(workspace, language), grader=grader, train_size=12, **options)
    explainer = Explainer(run.dataset, run)
    case = explainer.cases()[0]
    explainer.compute("justification", [case])
    items = set(case.answer.item_scores)
    assert set(explainer.stored(METHODS["justification"], [case])[0].parts) == items
    assert {item.item for item in evaluate_items(explainer)} == items
    assert all(
        g.prediction.score == sum(g.prediction.item_scores.values()) for g in load_graded(run)
    )


def test_the_ridge_learns_which_keyphrase_counts_and_scores_each_item(workspace):
    dataset, _ = add(
        workspace, **{**planted_files(), "rubric_csv": f"keyphrase\n{KEYWORD}\nsalt\nleaf\n"}
    )
    run = trained(dataset, grader="rubric-ridge", matcher="levenshtein")
    assert [
        p.score
        for p in grade(run, [Answer("q1", "", text) for text in ("osmosis", "salt leaf", "")])
    ] == [2, 0, 0]
    analytic = trained(
        example(workspace, "english"), "items", grader="rubric-ridge", matcher="levenshtein"
    )
    assert all(
        g.prediction.score == sum(g.prediction.item_scores.values()) for g in load_graded(analytic)
    )
    assert justification_f1(analytic) > 0.4


def test_a_rubric_alone_makes_a_grader(workspace):
    run = trained(add(workspace, r_csv="keyphrase,points\nosmosis,2\n")[0], grader="regexp-rule")
    assert [(p.score, p.confidence) for p in grade(run, [Answer("q1", "", "By osmosis.")])] == [
        (2, None)
    ]


def test_rule_graders_need_no_scores(workspace):
    dataset, _ = add(
        workspace,
        a_csv="text\nOsmosis and diffusion\nosmossis\nnothing\n",
        r_csv="keyphrase,points\nosmosis,2\ndiffusion,1\n",
    )
    runs = (
        trained(dataset, "a", grader="regexp-rule"),
        trained(dataset, "b", grader="span-rule", preset="paper"),
    )
    assert [[g.prediction.score for g in load_graded(run)] for run in runs] == [
        [3, 0, 0],
        [3, 2, 0],
    ]
    assert evaluate(runs[0]).pooled.reason == "no graded answers"


@pytest.mark.parametrize("suffix", [".txt", ".bin"])
def test_the_bilstm_takes_a_word2vec_file_and_keeps_its_vectors(workspace, tmp_path, suffix):
    words = [KEYWORD, *FILLERS]
    rows = [[3.0 * (i == j) for j in range(len(words))] for i in range(len(words))]
    cells = [
        struct.pack("<11f", *row) if suffix == ".bin" else " ".join(map(str, row)).encode()
        for row in rows
    ]
    file = tmp_path / f"vectors{suffix}"
    file.write_bytes(
        b"11 11\n"
        + b"".join(b"%s %s\n" % (w.encode(), c) for w, c in zip(words, cells, strict=True))
    )
    run = trained(
        add(workspace, **planted_files())[0], grader="bilstm", word_vectors=str(file), epochs=25
    )
    file.unlink()
    assert [
        p.score
        for p in grade(run, [Answer("q1", "", "Osmosis salt leaf"), Answer("q1", "", "salt leaf")])
    ] == [2, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grader": "oracle"}, "There is no grader “oracle”. There are: bert"),
        ({"question_ids": ("9",)}, "There is no question “9”"),
        ({"question_ids": ("few",)}, "it has 1 graded answer to train on and needs 10"),
        ({"grader": "span-rule"}, "it has no rubric"),
        ({"grader": "span-rule", "epochs": 2}, "has no “epochs” setting"),
        ({"supervision": "human"}, "No training answer has highlights"),
        ({"preset": "paper", "shared": True}, "The paper's recipe is one unsupervised classifier"),
        ({"epochs": 0}, "must be above 0"),
    ],
)
def test_impossible_settings_are_refused_with_the_cause(workspace, settings, message):
    dataset, _ = add(workspace, a_csv=planted_files(30, 5)["answers_csv"] + "few,1,x,1,,\n")
    with pytest.raises(SagError, match=message):
        trained(dataset, **settings)
    assert list_runs(dataset) == []


def test_a_curve_draws_one_sample_for_all_graders_and_resumes(workspace, monkeypatch):
    dataset, _ = add(workspace, **planted_files(100, 20))
    recipes = ("span-rule", "bilstm", "bilstm:human")
    plan = curve.plan_curve(
        dataset, CurveDesign(recipes, (10, 20), 2, dev_size=10, epochs=1, preset="paper")
    )
    samples = {
        (t.size, t.settings.seed, (*t.model.training_data.train, *t.model.training_data.dev))
        for t in plan.tasks
    }
    assert len(samples) == len({sample for *_, sample in samples}) == 4
    assert all(abs(sum(a.score for a in sample) - size) <= 2 for size, _, sample in samples)

    curve.run_curve(curve.CurvePlan(dataset, plan.design, plan.tasks[:5]))
    done, run_task = [], curve.run_task
    monkeypatch.setattr(
        curve, "run_task", lambda task, folder: done.append(task) or run_task(task, folder)
    )
    summary = summarize_curve(curve.run_curve(plan))
    assert (len(done), summary.finished, len(summary.cells)) == (7, 12, 6)
    assert (summary.cells[0].qwk.value, summary.cells[0].qwk.n) == (1, 2)
    assert summary.cells[0].justification_f1.value == 1
