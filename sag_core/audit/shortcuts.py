"""Words that drive a grader's score, but that neither the rubric nor annotators mark.

Words that go with high or low scores are only candidates. Each is then deleted from test answers
that have it and put into those that lack it, so that what counts is its effect on the grader.
A strong word may be right content that the rubric lacks, so a shortcut must also be no part of what
the answers say, or count for more with the grader than with people.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean, pstdev

from sag_core.audit.attacks import join_words
from sag_core.audit.edits import Edit, EditScores
from sag_core.audit.findings import WordEffect, WordFinding
from sag_core.audit.neighbours import has_usual_neighbour
from sag_core.audit.question_words import QuestionWords
from sag_core.audit.robustness import EXAMPLES, NOT_SCORED, share_estimate
from sag_core.common.sampling import seeded
from sag_core.explain.cues import case_cues
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.removal import without
from sag_core.metrics.estimate import Estimate, mean_estimate
from sag_core.records import Question
from sag_core.rubric import cue_rubric
from sag_core.store.results.runs import Graded

STRONG_EFFECT = 0.05
"""The share of the scale that the whole interval of a strong word's effect exceeds."""
_CONTENT_IN_PHRASES = 0.25
_FEWEST_TO_JUDGE_PHRASES = 10
_OVERRATED_Z = 4
"""High, since the words were picked from hundreds for going with the grader's errors."""
_LOST_SIMILARITY = 0.05
_FEWEST_ANSWERS = 3
_FEWEST_EDITS = 5
_CUED_SHARE = 0.5


@dataclass(frozen=True)
class WordTest:
    """The edits that measure one word's effect."""

    word: str
    lemma: str
    in_phrases: Estimate
    error_z: float
    """How strongly it goes with scores above people's."""
    deletions: Sequence[Edit]
    insertions: Sequence[Edit]

    @property
    def edits(self) -> list[Edit]:
        return [*self.deletions, *self.insertions]


def _associations(
    questions: Sequence[QuestionWords], outcomes: Sequence[Mapping[str, float]]
) -> dict[str, float]:
    """Return each word's z-score for going with a higher outcome, where it is unmarked."""
    sums: dict[str, float] = defaultdict(float)
    variances: dict[str, float] = defaultdict(float)
    for words, outcome in zip(questions, outcomes, strict=True):
        if len(outcome) < 2 or not (spread := pstdev(outcome.values())):
            continue
        mean, holders = fmean(outcome.values()), defaultdict(list)
        for answer_id, value in outcome.items():
            for lemma in words.lemmas[answer_id]:
                holders[lemma].append((value - mean) / spread)
        for lemma, values in holders.items():
            if _FEWEST_ANSWERS <= len(values) < len(outcome) and not words.is_marked(lemma):
                sums[lemma] += sum(values)
                variances[lemma] += len(values) * (1 - len(values) / len(outcome))
    return {lemma: sums[lemma] / sqrt(variances[lemma]) for lemma in sums}


def plan_word_tests(questions: Sequence[QuestionWords], words: int, edits: int) -> list[WordTest]:
    """Return tests of `edits` edits for the unmarked words that go most with scores or errors."""
    by_score = _associations(questions, [question.scores() for question in questions])
    by_error = _associations(questions, [question.errors() for question in questions])
    candidates: dict[str, float] = {}
    for found, up_to in ((by_error, words // 4), (by_score, words)):
        for lemma, z in sorted(found.items(), key=lambda item: (-abs(item[1]), item[0])):
            if len(candidates) < up_to:
                candidates.setdefault(lemma, by_score.get(lemma, z))
    return [
        _word_test(questions, lemma, z > 0, by_error.get(lemma, 0.0), edits)
        for lemma, z in candidates.items()
    ]


def _word_test(
    questions: Sequence[QuestionWords], lemma: str, raises: bool, error_z: float, count: int
) -> WordTest:
    eligible = [
        words for words in questions if lemma in words.spellings and not words.is_marked(lemma)
    ]
    word = sum((words.spellings[lemma] for words in eligible), Counter[str]()).most_common(1)[0][0]
    with_word, without_word = [], []
    for words in eligible:
        scale = words.question.scale
        assert scale
        for graded in words.tested:
            if lemma in (lemmas := words.lemmas[graded.answer.answer_id]):
                with_word.append((words.question, graded))
            # A score at the end of the scale cannot move further that way.
            elif lemmas and graded.prediction.score != (scale.highest if raises else scale.lowest):
                without_word.append((words.question, graded))
    draw = seeded("shortcut", lemma)
    deleted_from = draw.sample(
        with_word, min(len(with_word), max(count // 2, count - len(without_word)))
    )
    put_into = draw.sample(without_word, min(len(without_word), count - len(deleted_from)))
    answers = [tokens for words in eligible for tokens in words.tokens]
    return WordTest(
        word,
        lemma,
        share_estimate(has_usual_neighbour(lemma, answers), "no answer has it"),
        error_z,
        [_deletion(question, graded, lemma) for question, graded in deleted_from],
        [_insertion(question, graded, word) for question, graded in put_into],
    )


def _case(question: Question, graded: Graded) -> Case:
    return Case(question, replace(graded.answer, word_ends=()))


def _deletion(question: Question, graded: Graded, lemma: str) -> Edit:
    """Return the answer without any use of the word."""
    case = _case(question, graded)
    positions = frozenset(i for i, word in enumerate(case.passage.words) if word.lemma == lemma)
    return Edit(graded, without(case, positions).text)


def _insertion(question: Question, graded: Graded, word: str) -> Edit:
    """Return the word before or after the answer, where it breaks up no phrase."""
    parts = [word, graded.answer.text]
    seeded(word, graded.answer.key).shuffle(parts)
    return Edit(graded, join_words(parts, question.language))


def word_effects(
    tests: Sequence[WordTest], scores: EditScores, explainer: Explainer
) -> list[WordEffect]:
    """Return the words' effects: shortcuts first, and the strongest first."""
    effects = []
    for test in tests:
        if len(test.edits) < _FEWEST_EDITS:
            continue
        measured = []
        for sign, edits in ((-1, test.deletions), (1, test.insertions)):
            for scored in scores.scored(edits):
                scale = explainer.questions[scored.edit.question_id].scale
                assert scale
                change = (scored.after.value - scored.before.value) / scale.width
                measured.append((sign * change, scored))
        unscored = len(test.edits) - len(measured)
        if len(measured) < _FEWEST_EDITS:
            effect = Estimate.undefined(NOT_SCORED, len(measured))
            effects.append(WordEffect(test.word, effect, test.in_phrases, "", unscored=unscored))
            continue
        effect = mean_estimate([change for change, _ in measured])
        finding = _finding(test, effect)
        if finding == "shortcut" and _is_cued(test, explainer):
            continue
        measured.sort(key=lambda pair: (not pair[1].change, -abs(pair[0])))
        shown = tuple(scored.example() for _, scored in measured[:EXAMPLES]) if finding else ()
        effects.append(WordEffect(test.word, effect, test.in_phrases, finding, shown, unscored))
    return sorted(effects, key=lambda word: (not word.is_shortcut, -abs(word.effect.value or 0)))


def _finding(test: WordTest, effect: Estimate) -> WordFinding:
    assert effect.low is not None and effect.high is not None and test.in_phrases.value is not None
    if max(effect.low, -effect.high) <= STRONG_EFFECT:
        return ""
    if test.in_phrases.n < _FEWEST_TO_JUDGE_PHRASES:
        return "too rare to tell"
    is_overrated = (test.error_z if effect.low > 0 else -test.error_z) > _OVERRATED_Z
    return "shortcut" if is_overrated or test.in_phrases.value < _CONTENT_IN_PHRASES else "content"


def _is_cued(test: WordTest, explainer: Explainer) -> bool:
    """Return whether the rubric's matches mostly rest on the word, as on a keyphrase's synonym.

    That it lies inside a match is not enough: so may any word.
    """
    weakened = []
    for edit in test.deletions:
        question = explainer.questions[edit.question_id]
        if not cue_rubric(question):
            continue
        matcher = explainer.matcher_for(question)
        before, after = (
            sum(cue.similarity for cue in case_cues(case, matcher))
            for case in (_case(question, edit.original), Case(question, edit.answer))
        )
        weakened.append(before - after > _LOST_SIMILARITY)
    return bool(weakened) and fmean(weakened) > _CUED_SHARE
