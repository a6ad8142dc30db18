"""The n-gram model's quick routes give what the plain ones give."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import Lime, Occlusion
from conftest import ROOT
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from sag_core.explain import perturbation
from sag_core.explain.explanation import Case
from sag_core.explain.removal import Remover, deletes_in_place, without
from sag_core.formats import gather_files, read_files
from sag_core.graders.blend import Blend, BlendGrader
from sag_core.graders.ngrams import BLOCK, gaussian_kernel, hashed_features, stems
from sag_core.graders.ngrams.features import COLUMNS, counted, differences, occurrences
from sag_core.progress import Progress
from sag_core.records import Answer, Question, Scale
from sag_core.text import ENGLISH, passage_of, rules_of
from trainers.common.ngram_ridge import fit_ngrams

QUESTION = Question("q", scale=Scale((0, 1, 2)))
TEXTS = st.text("ab c.1,0'’-\n\u00a0é´水😀\u200d\0", max_size=60) | st.text(max_size=30)


def plain_features(question, answers):
    """The features as release 0.1.0 made them."""

    def word_ngrams(words):
        return (" ".join(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1))

    def character_ngrams(words):
        text = f" {' '.join(words)} "
        return (text[i : i + n] for n in (2, 3, 4, 5) for i in range(len(text) - n + 1))

    def pairs(words):
        return (" ".join(sorted([a, b])) for i, a in enumerate(words, 1) for b in words[i : i + 6])

    stem = rules_of(question.language).feature_stem
    passages = [passage_of(answer, question.language) for answer in answers]
    words = [[stem(w.lemma) for w in p.words if w.lemma not in ".,;:!?'\"。、"] for p in passages]
    hasher = FeatureHasher(BLOCK, input_type="string", alternate_sign=False, dtype=np.float32)
    kinds = (word_ngrams, character_ngrams, pairs)
    return sparse.hstack([hasher.transform(map(kind, words)) for kind in kinds], "csr").sign()


class Copying:
    """A grader that does not state `in-place-deletion`, and counts the characters it reads."""

    abilities = frozenset()

    def __init__(self, grader):
        self.grader, self.batches = grader, []

    def predict(self, question, answers):
        self.batches.append(sum(len(answer.text) for answer in answers))
        return self.grader.predict(question, answers)


def fitted(name, language):
    bundle = read_files(gather_files([ROOT / "sag_core/examples" / name / "answers.csv"]))
    answers = [entry.record for entry in bundle.answers][:60]
    question = replace(QUESTION, language=language)
    model, _ = fit_ngrams(question, answers, np.array([answer.score for answer in answers]))
    grader = BlendGrader(Blend({"n-grams": 1.0}, 0.0, (0.5, 1.5)), {"n-grams": model})
    return question, answers, grader


@pytest.fixture(scope="module")
def english():
    return fitted("english", "en")


def long_case(english, words):
    question, answers, _ = english
    text = " ".join(" ".join(answer.text for answer in answers * 10).split()[:words])
    return Case(question, Answer("q", "long", text))


@settings(max_examples=60, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_features_are_hashed_as_scikit_learn_hashes_them(texts):
    answers = [Answer("q", "", text) for text in [*texts, "x" * 50 + ".y"]]
    found, wanted = hashed_features(QUESTION, answers), plain_features(QUESTION, answers)
    for name in ("indptr", "indices", "data"):
        assert getattr(found, name).tolist() == getattr(wanted, name).tolist()


def test_values_are_those_of_the_plain_kernel(english):
    question, answers, grader = english
    model = grader.members["n-grams"]
    new = [replace(answer, text=f"{answer.text[9:]} so") for answer in answers * 5]
    features = plain_features(question, new)[:, model.columns].toarray()
    known = model.known.toarray()
    products, lengths = features * model.weights @ known.T, features @ model.weights
    kernel = gaussian_kernel(products, lengths, known @ model.weights, model.sharpness)
    wanted = model.mean + kernel @ model.coefficients
    assert model.values(question, new) == pytest.approx(wanted, abs=1e-10)


@pytest.mark.parametrize("kind", ["english", "japanese", "own boundaries"])
def test_deleting_in_place_gives_the_value_of_the_copy(english, kind):
    question, answers, grader = fitted(kind, "ja") if kind == "japanese" else english
    assert deletes_in_place(grader)
    texts = [a.text for a in answers[:8]] + ["".join(a.text for a in answers[:5]), "a", "1,0001.x"]
    draw = np.random.default_rng(0)
    for text in texts:
        ends = (*range(7, len(text), 7), len(text)) if kind == "own boundaries" else ()
        case = Case(question, Answer("q", "", text, word_ends=ends))
        count = len(case.passage.words)
        removals = [frozenset(), frozenset(range(count)), *(frozenset([i]) for i in range(count))]
        removals += [frozenset(draw.choice(count, size).tolist()) for size in (2, 3, 9, 30)]
        copies = grader.predict(question, [without(case, removed) for removed in removals])
        found = grader.values_without(question, case.answer, removals)
        assert found == pytest.approx([copy.value for copy in copies], abs=1e-10)


STEMS = st.lists(st.sampled_from(["a", "b", "水", "salt"]), max_size=12)


@settings(max_examples=200, deadline=None)
@given(st.lists(st.tuples(STEMS, STEMS, STEMS, STEMS), min_size=1, max_size=3))
def test_leaving_out_far_ngrams_changes_no_difference_of_counts(edits):
    before = [start + old + end for start, old, _, end in edits]
    after = [start + new + end for start, _, new, end in edits]
    near, everything = (
        counted(*found, (2 * len(edits), COLUMNS))
        for found in (differences(before, after), occurrences(before + after))
    )
    unwanted = near - everything
    assert (unwanted[: len(edits)] != unwanted[len(edits) :]).nnz == 0


def test_occlusion_and_lime_give_the_weights_of_a_plain_use_of_captum(english):
    question, answers, grader = english
    case = Case(question, answers[1])
    words, remover = list(case.passage.unpunctuated), Remover(Copying(grader), case)
    everything = torch.ones(1, len(words))

    def score(present):
        rows = (frozenset(np.array(words)[row.numpy() == 0].tolist()) for row in present)
        return torch.tensor(remover.values(rows))

    def closeness(_, __, present, **___):
        return torch.exp(-(((1 - present.float().mean()) / 0.5) ** 2))

    def samples(_, **__):
        yield from torch.tensor(~perturbation.lime_samples(case)).long().split(1)

    lime = Lime(score, SkLearnRidge(alpha=0.05), closeness, samples)
    for method, wanted in (
        (perturbation.occlusion, Occlusion(score).attribute(everything, (1,))),
        (perturbation.lime, lime.attribute(everything, n_samples=perturbation.lime_calls(case))),
    ):
        [found] = method(grader, [case])
        assert np.array(found.weights)[words] == pytest.approx(wanted[0].numpy(), abs=1e-4)
        assert max(found.weights) > 0.01 and not found.warning


def test_in_place_the_work_of_occlusion_grows_with_the_length(english, monkeypatch):
    read = []

    def counting(question, answer):
        read[-1] += len(answer.text)
        return stems(question, answer)

    monkeypatch.setattr("sag_core.graders.ngrams.model.stems", counting)
    for words in (100, 1000):
        read.append(0)
        [found] = perturbation.occlusion(english[2], [long_case(english, words)])
        assert not found.warning
    assert read[1] < 14 * read[0]


def test_a_long_answer_is_deleted_by_phrase_with_progress_and_says_so(english):
    grader, case, steps = Copying(english[2]), long_case(english, 600), []
    [found] = perturbation.occlusion(grader, [case], Progress(lambda share, _: steps.append(share)))
    parts = perturbation.parts_of(case.passage)
    assert [word for part in parts for word in part] == list(case.passage.unpunctuated)
    assert len(parts) + 1 == perturbation.occlusion_calls(case) == 101
    assert "deleted in 100 phrases of about 6 words" in found.warning
    whole, shorter = grader.predict(
        case.question, [case.answer, without(case, frozenset(parts[3]))]
    )
    assert sum(found.weights[i] for i in parts[3]) == pytest.approx(whole.value - shorter.value)
    assert max(grader.batches) <= 50_000 and len(steps) > 3 and steps == sorted(steps)
    assert "phrases" in perturbation.lime(english[2], [long_case(english, 210)])[0].warning


@settings(max_examples=60, deadline=None)
@given(st.text(st.characters(max_codepoint=127)))
@example(" a".join(map(chr, range(128))) + " 1,000 1.5 1,2,3 Don't")
def test_an_ascii_text_has_the_words_that_it_has_beside_other_letters(text):
    assert ENGLISH.split(text) == ENGLISH.split(f"{text} é")[:-1]
