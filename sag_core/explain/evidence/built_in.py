"""The weights that `evidence` starts from, and the features that they are for.

They are a logistic regression on each content word. `benchmarks/fit_evidence.py` fits it once for
each of ten folds of questions, and a question always gets the model that was fitted without its
fold, so that no figure rests on highlights that the model has seen.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from sag_core.common.sampling import seeded
from sag_core.explain import cues
from sag_core.explain.explanation import Case, Explanation
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Language, Question
from sag_core.rubric import Matcher
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.text import Word, rules_of, split_text

FEATURES = (
    "attention",
    "attribution",
    "cue",
    "repeats",
    "classmates",
    "generic",
    "place",
    "length",
)
FOLDS = 10
WEIGHTS_FILE = Path(__file__).with_name("built_in.json")
_ANSWERS_A_QUESTION = 100
_FEWEST_OTHER_QUESTIONS = 20


class WordUsage:
    """How widely each word is used in a data set's answers outside the test split."""

    def __init__(self, answers: Iterable[Answer], language_of: Callable[[str], Language]) -> None:
        self._answers: Counter[str] = Counter()
        self._in_answers: dict[str, Counter[str]] = defaultdict(Counter)
        for answer in answers:
            name = answer.question_id
            if answer.split != "test" and self._answers[name] < _ANSWERS_A_QUESTION:
                self._answers[name] += 1
                words = split_text(answer.text, language_of(name)).words
                stem = rules_of(language_of(name)).stem
                self._in_answers[name].update({stem(w.lemma) for w in words if w.is_content})
        self._in_questions = Counter(stem for stems in self._in_answers.values() for stem in stems)

    def by_classmates(self, question_id: str, stem: str) -> float:
        """Return the share of this question's answers that use the word."""
        answers = self._answers[question_id]
        return self._in_answers[question_id][stem] / answers if answers else np.nan

    def by_other_questions(self, question_id: str, stem: str) -> float:
        """Return the log of how many other questions' answers use it; NaN with too few."""
        others = len(self._answers) - (question_id in self._answers)
        if others < _FEWEST_OTHER_QUESTIONS:
            return np.nan
        count = self._in_questions[stem] - (stem in self._in_answers[question_id])
        return float(np.log1p(100 * count / others))


def fold_of(question: Question) -> int:
    """Return the question's fold. It goes by the prompt's words, so it is the same under any id."""
    return seeded("evidence", question.prompt.split()).randrange(FOLDS)


def text_features(case: Case, matcher: Matcher, usage: WordUsage) -> dict[str, Floats]:
    """Return `FEATURES` for the content words, with NaN for the grader's and missing ones."""
    positions = sorted(case.passage.content)
    words = [case.passage.words[position] for position in positions]
    question, unknown = case.question, np.full(len(words), np.nan)
    stems = [rules_of(question.language).stem(word.lemma) for word in words]
    cued = cues.rubric(case, matcher)
    repeats = likeness(words, question.prompt, question.language, matcher)
    return {
        "attention": unknown,
        "attribution": unknown,
        "cue": np.array(cued.weights)[positions] if cued else unknown,
        "repeats": repeats - repeats.mean(),
        "classmates": np.array([usage.by_classmates(question.question_id, s) for s in stems]),
        "generic": np.array([usage.by_other_questions(question.question_id, s) for s in stems]),
        "place": (np.arange(len(words)) + 0.5) / len(words),
        "length": np.full(len(words), np.log(len(words))),
    }


def grader_features(case: Case, found: Sequence[Explanation | None]) -> dict[str, Floats]:
    """Return the features from the grader's (attention, attribution), for those that it has."""
    columns = {}
    for name, explanation in zip(("attention", "attribution"), found, strict=True):
        if explanation:
            strength = np.abs(np.array(explanation.weights)[sorted(case.passage.content)]) + 1e-9
            columns[name] = np.log(strength / strength.mean() + 0.1)
    return columns


def likeness(words: Sequence[Word], text: str, language: Language, matcher: Matcher) -> Floats:
    """Return how like each word is to the nearest content word of `text`: 1 for the same stem."""
    others = dict.fromkeys(w.lemma for w in split_text(text, language).words if w.is_content)
    stem = rules_of(language).stem
    stems = set(map(stem, others))
    is_same = np.array([stem(word.lemma) in stems for word in words])
    if not others or not isinstance(matcher, SemanticMatcher):
        return is_same.astype(float)
    ours, theirs = matcher.vectors.of([w.lemma for w in words]), matcher.vectors.of(list(others))
    return np.where(is_same, 1.0, (ours @ theirs.T).max(1).clip(0))


@cache
def _models() -> list[dict[str, Floats]]:
    stored = json.loads(WEIGHTS_FILE.read_text("utf-8"))
    return [{name: np.array(value) for name, value in fold.items()} for fold in stored["folds"]]


def log_odds(question: Question, columns: Mapping[str, Floats]) -> Floats:
    """Return each word's log-odds of being marked. A feature that is missing gets its mean."""
    model = _models()[fold_of(question)]
    table = np.column_stack([columns[name] for name in FEATURES])
    return np.asarray(np.nan_to_num(table - model["means"]) @ model["weights"] + model["bias"])
