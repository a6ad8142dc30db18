"""Our own method: a prediction of the words that a person would mark.

It is a logistic regression on a few features of each content word. `benchmarks/evidence.py` fits
it once for each of ten folds of questions, and a question always gets the model that was fitted
without its fold, so that no figure rests on highlights that the model has seen.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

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
WEIGHTS_FILE = "evidence.json"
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
        self._in_questions = Counter(root for roots in self._in_answers.values() for root in roots)

    def by_classmates(self, question_id: str, root: str) -> float:
        """The share of this question's answers that use the word."""
        answers = self._answers[question_id]
        return self._in_answers[question_id][root] / answers if answers else np.nan

    def by_other_questions(self, question_id: str, root: str) -> float:
        """The log of how many other questions' answers use the word; NaN with too few questions."""
        others = len(self._answers) - (question_id in self._answers)
        if others < _FEWEST_OTHER_QUESTIONS:
            return np.nan
        count = self._in_questions[root] - (root in self._in_answers[question_id])
        return float(np.log1p(100 * count / others))


@dataclass(frozen=True)
class EvidenceInputs:
    """What `evidence` reads beside the answer. The attention and the attribution may be None."""

    attention: Explanation | None
    attribution: Explanation | None
    matcher: Matcher
    usage: WordUsage


def fold_of(question: Question) -> int:
    """The question's fold. It goes by the prompt's words, so it is the same under any id."""
    return seeded("evidence", question.prompt.split()).randrange(FOLDS)


def features(case: Case, inputs: EvidenceInputs) -> Floats:
    """The table [content words, FEATURES], with NaN where a feature is unavailable."""
    positions = sorted(case.passage.content)
    words = [case.passage.words[position] for position in positions]
    name, unknown = case.answer.question_id, np.full(len(words), np.nan)

    def log_relative_strength(explanation: Explanation | None) -> Floats:
        if not explanation:
            return unknown
        strength = np.abs(np.array(explanation.weights)[positions]) + 1e-9
        return np.asarray(np.log(strength / strength.mean() + 0.1))

    stem = rules_of(case.question.language).stem
    cued = cues.rubric(case, inputs.matcher)
    repeats = _similarity_to_prompt(words, case.question, inputs.matcher)
    columns = {
        "attention": log_relative_strength(inputs.attention),
        "attribution": log_relative_strength(inputs.attribution),
        "cue": np.array(cued.weights)[positions] if cued else unknown,
        "repeats": repeats - repeats.mean(),
        "classmates": [inputs.usage.by_classmates(name, stem(word.lemma)) for word in words],
        "generic": [inputs.usage.by_other_questions(name, stem(word.lemma)) for word in words],
        "place": (np.arange(len(words)) + 0.5) / len(words),
        "length": np.full(len(words), np.log(len(words))),
    }
    return np.array([columns[feature] for feature in FEATURES], dtype=float).T


def _similarity_to_prompt(words: Sequence[Word], question: Question, matcher: Matcher) -> Floats:
    asked = [
        word for word in split_text(question.prompt, question.language).words if word.is_content
    ]
    stem = rules_of(question.language).stem
    roots = {stem(word.lemma) for word in asked}
    similarity = np.array([float(stem(word.lemma) in roots) for word in words])
    if asked and isinstance(matcher, SemanticMatcher):
        ours, theirs = (matcher.vectors.of([w.lemma for w in side]) for side in (words, asked))
        similarity = np.maximum(similarity, (ours @ theirs.T).max(1))
    return similarity


def likeliest_set(chances: Floats) -> list[int]:
    """The top words, as many as give the highest expected shared words over expected union."""
    order = np.argsort(-chances, kind="stable")
    shared = np.cumsum(chances[order])
    union = np.arange(1, len(order) + 1) + chances.sum() - shared
    return [int(index) for index in order[: np.argmax(shared / union) + 1]]


@cache
def _models() -> list[dict[str, Floats]]:
    stored = json.loads(files("sag_core.explain").joinpath(WEIGHTS_FILE).read_text("utf-8"))
    return [{name: np.array(value) for name, value in fold.items()} for fold in stored["folds"]]


def evidence(case: Case, inputs: EvidenceInputs) -> Explanation:
    """The chance that a person would mark the word. It rises with the grader's attention and
    attribution and with the rubric's or reference's cues, and falls for words that only repeat
    the question. It imitates an annotator, and is no account of the grader."""
    weights = np.zeros(len(case.passage.words))
    if not (positions := sorted(case.passage.content)):
        return Explanation(tuple(weights.tolist()), chosen=frozenset())
    model = _models()[fold_of(case.question)]
    # A feature that is unavailable gets its mean.
    logits = np.nan_to_num(features(case, inputs) - model["means"]) @ model["weights"]
    weights[positions] = chances = 1 / (1 + np.exp(-logits - model["bias"]))
    chosen = frozenset(positions[index] for index in likeliest_set(chances))
    return Explanation(tuple(weights.tolist()), chosen=chosen)
