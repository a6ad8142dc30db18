"""The columns on which `evidence` learns. They describe a word's meaning, neighbours and place.

None comes from a grader or from a network that reads the text, so a page can compute them. All are
scaled so that a weight of about 1 is plausible, since the regression has one penalty for all.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sag_core.common.sampling import seeded
from sag_core.explain.evidence.built_in import likeness, log_odds
from sag_core.explain.explanation import Case
from sag_core.metrics.estimate import Floats
from sag_core.rubric import Matcher
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.text import Passage, rules_of

Table = NDArray[np.float32]

_DIMENSIONS = 384
_WORD_LENGTH, _CONTEXT_LENGTH = 1.4, 2.1
"""The lengths of a word's vector and of its neighbours', which say how much each may matter."""
_PRODUCT_SCALE = 0.4
_STEPS = np.array([step for step in range(-7, 8) if step])
"""Where a word's neighbours stand."""
_REACH = 2.5
"""The distance in words over which a neighbour's share falls to 1/e."""
_IN_ANOTHER_CLAUSE = 0.3
_STOP_WORD = 0.5


def word_table(case: Case, built_in: Mapping[str, Floats], matcher: Matcher) -> Table:
    """Return a row for each content word of the answer. `built_in` has its `text_features`."""
    passage, question = case.passage, case.question
    rules, positions = rules_of(question.language), np.array(sorted(passage.content))
    words, count = [passage.words[position] for position in positions], len(positions)
    neighbours, shares = _neighbours(passage, positions)

    expected = "\n".join([*question.references, *(row.keyphrase for row in question.rubric.rows)])
    to_prompt = likeness(words, question.prompt, question.language, matcher)
    to_expected = likeness(words, expected, question.language, matcher)
    cue = np.nan_to_num(built_in["cue"])
    matches = np.column_stack([cue, to_prompt, to_prompt == 1, to_expected])
    by_position = np.zeros((len(passage.words), matches.shape[1]))
    by_position[positions] = matches
    content_shares = shares * np.isin(neighbours, positions)
    content_shares /= content_shares.sum(1, keepdims=True).clip(1e-9)

    first_use: dict[str, int] = {}
    is_repeat = [first_use.setdefault(rules.stem(w.lemma), i) < i for i, w in enumerate(words)]
    novelty = 1 - to_prompt
    vectors = _vectors(passage, matcher)
    around = sum(shares[:, [i]] * vectors[neighbours[:, i]] for i in range(len(_STEPS)))
    columns = [
        log_odds(question, built_in) / 2,
        # How the word, its neighbours and the whole answer match what the question states.
        matches,
        np.einsum("wn,wnc->wc", content_shares, by_position[neighbours]),
        np.tile(matches.mean(0), (count, 1)),
        cue > 0,
        to_expected == 1,
        2 * novelty / max(novelty.sum(), 0.3),
        # Where it stands.
        built_in["place"],
        positions == positions[0],
        positions == positions[-1],
        built_in["length"] / 2,
        np.full(count, 2 / count),
        is_repeat,
        np.array(rules.denials(passage))[positions] > 0,
        # What word it is, and among which.
        np.nan_to_num(built_in["classmates"]),
        np.nan_to_num(built_in["generic"]) / 4,
        np.log([len(word.text) for word in words]) / 2,
        _WORD_LENGTH * vectors[positions],
        _CONTEXT_LENGTH * around / np.linalg.norm(around, axis=1, keepdims=True).clip(1e-9),
    ]
    return np.column_stack(columns).astype(np.float32)


def regressors(table: Table, means: Table) -> Table:
    """Return the columns that the regressions weigh: those of `word_table`, centred, and ones.

    The products of each two columns outside the vectors are added, since one feature changes what
    another means: a new word matters more in an answer that otherwise repeats the prompt.
    """
    centred = table - means
    first, second = np.triu_indices(table.shape[1] - 2 * _DIMENSIONS)
    products = _PRODUCT_SCALE * centred[:, first] * centred[:, second]
    return np.column_stack([centred, products, np.ones(len(table), np.float32)])


def _neighbours(passage: Passage, positions: NDArray[np.int64]) -> tuple[NDArray[np.int64], Table]:
    """Return two tables [positions, _STEPS]: each neighbour's position, and how much it counts.

    People mark phrases, so a word tends to be marked with those beside it in its clause.
    """
    rules, size = rules_of(passage.language), len(passage.words)
    clauses = np.cumsum([rules.starts_clause(passage, position) for position in range(size)])
    wanted = positions[:, None] + _STEPS
    neighbours = wanted.clip(0, size - 1)
    shares = np.exp(-np.abs(_STEPS) / _REACH) * (wanted == neighbours)
    shares *= np.where(clauses[neighbours] == clauses[positions, None], 1, _IN_ANOTHER_CLAUSE)
    shares *= np.where(np.isin(neighbours, positions), 1, _STOP_WORD)
    return neighbours, shares.astype(np.float32)


def _vectors(passage: Passage, matcher: Matcher) -> Table:
    """Return a vector for each word: the matcher's if it has one, and else one for its stem."""
    lemmas = [word.lemma for word in passage.words]
    vectors = np.zeros((len(lemmas), _DIMENSIONS), np.float32)
    if isinstance(matcher, SemanticMatcher):
        # A wider encoder is folded over, which keeps the words' similarities about the same.
        encoded = matcher.vectors.of(lemmas)
        for start in range(0, encoded.shape[1], _DIMENSIONS):
            part = encoded[:, start : start + _DIMENSIONS]
            vectors[:, : part.shape[1]] += part
    for position in np.flatnonzero(~vectors.any(1)):
        vectors[position] = _arbitrary_vector(rules_of(passage.language).stem(lemmas[position]))
    return vectors


@lru_cache(maxsize=4096)
def _arbitrary_vector(stem: str) -> Table:
    """Return a vector of length 1 that is always the same for this stem, and unlike any other's."""
    bits = np.unpackbits(np.frombuffer(seeded(stem).randbytes(_DIMENSIONS // 8), np.uint8))
    return np.asarray((2.0 * bits - 1) / _DIMENSIONS**0.5, np.float32)
