"""The baselines that any explanation method has to beat."""

from sag_core.common.sampling import seeded
from sag_core.explain.explanation import Case, Explanation


def random_words(case: Case) -> Explanation:
    """Random weights, of which the top K are selected as for any other method."""
    draw = seeded("random", case.answer.key)
    return Explanation(tuple(draw.random() for _ in case.passage.words))


def all_words(case: Case) -> Explanation:
    """Every content word. On very short answers this is hard to beat."""
    passage = case.passage
    return Explanation(
        tuple(float(word.is_content) for word in passage.words), chosen=passage.content
    )
