"""Where an alignment figure comes from: which heads, which words and which answers."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from sag_core.analysis.alignment import Alignment
from sag_core.explain.attention import heads_shape, one_head
from sag_core.explain.explanation import Case
from sag_core.explain.methods import ATTENTION_HEADS
from sag_core.records import AnswerKey
from sag_core.text.normalize import fold


@dataclass(frozen=True)
class DisputedWord:
    """A word, with counts of the pairs in which method and annotator disagree on it or agree."""

    word: str
    method_only: int
    """Pairs in which the method selected it and the annotator did not mark it."""
    marks_only: int
    both: int


def alignment_by_head(alignment: Alignment) -> list[list[float]]:
    """Return the mean Jaccard by [layer][head]; empty until the heads' weights are computed."""
    explanations = alignment.explanations(ATTENTION_HEADS.name)
    found = [(p, e) for p in alignment.pairs if (e := explanations[p.case.answer.key])]
    layers, heads = heads_shape(found[0][1]) if found else (0, 0)

    def jaccard(layer: int, head: int) -> float:
        return fmean(alignment.score(p, one_head(every, layer, head)).jaccard for p, every in found)

    return [[jaccard(i + 1, j + 1) for j in range(heads)] for i in range(layers)]


def disputed_words(alignment: Alignment, method: str, limit: int = 15) -> list[DisputedWord]:
    """Return the words on which the method and the annotators disagree most, commonest first."""
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for score in alignment.scores(method):
        words, marked = score.pair.case.passage.words, score.pair.marked
        for index in sorted(score.selected | marked):
            counts[fold(words[index].text)][index in score.selected, index in marked] += 1
    disputed = [
        DisputedWord(word, seen[True, False], seen[False, True], seen[True, True])
        for word, seen in counts.items()
        if seen[True, False] or seen[False, True]
    ]
    return sorted(disputed, key=lambda word: -(word.method_only + word.marks_only))[:limit]


def alignment_by_answer(alignment: Alignment, method: str) -> dict[AnswerKey, tuple[Case, float]]:
    """Return each answer's Jaccard, as the mean over its annotators."""
    jaccards = defaultdict(list)
    for score in alignment.scores(method):
        jaccards[score.pair.case.answer.key].append(score.jaccard)
    return {
        case.answer.key: (case, fmean(jaccards[case.answer.key]))
        for case in alignment.cases
        if case.answer.key in jaccards
    }
