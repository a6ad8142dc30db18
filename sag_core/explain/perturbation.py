"""Captum's Occlusion and LIME. They delete whole words, so they fit any grader.

Captum's input has a 1 for each part of an answer that is present. The function that it calls
deletes the others from the text, and asks the grader.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from sag_core.common.sampling import seeded
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.removal import Remover, deletes_in_place
from sag_core.graders import Grader
from sag_core.progress import SILENT, Progress
from sag_core.text import Passage

if TYPE_CHECKING:
    from torch import Tensor

MOST_SINGLE_WORDS = 200
"""A longer answer is deleted by phrase, so that time grows with its length and not the square."""
PHRASES = 100
_MOST_CELLS = 2_000_000
"""The greatest size of the tensor that Captum passes to one call."""
_LIME_SAMPLES_A_PART = 4
_FEWEST_LIME_SAMPLES = 32
_LIME_KERNEL_WIDTH = 0.5
_LIME_RIDGE = 0.05

Part = tuple[int, ...]
"""The positions of the words that are deleted together: one word, or a phrase."""


def occlusion(
    grader: Grader, cases: Sequence[Case], progress: Progress = SILENT
) -> list[Explanation]:
    """How far the score falls, in score points, when that one word is deleted. A word that has a
    stand-in elsewhere in the answer gets little."""

    import torch
    from captum.attr import Occlusion

    split = _words if deletes_in_place(grader) else parts_of
    parts = [split(case.passage) for case in cases]
    weights: dict[int, list[float]] = {}
    for group in _groups([len(answer_parts) for answer_parts in parts]):
        width = max(len(parts[index]) for index in group)
        score = _DeletionScorer(
            grader,
            [(cases[index], parts[index]) for index in group],
            rows=len(group) * (1 + width),
            progress=progress.part(group[0] / len(cases), (group[-1] + 1) / len(cases)),
        )
        found = Occlusion(score).attribute(
            torch.ones(len(group), width),
            sliding_window_shapes=(1,),
            perturbations_per_eval=max(1, min(width, _MOST_CELLS // (len(group) * width))),
        )
        weights.update(zip(group, found.tolist(), strict=True))
    return [
        _explanation(case.passage, parts[index], weights.get(index, [])[: len(parts[index])])
        for index, case in enumerate(cases)
    ]


def lime(grader: Grader, cases: Sequence[Case], progress: Progress = SILENT) -> list[Explanation]:
    """The coefficients of a ridge regression of the score on which words are present, over copies
    of the answer with random words deleted (Ribeiro et al. 2016)."""
    import torch
    from captum.attr import Lime

    def closeness(_answer: object, _copy: object, present: "Tensor", **_: object) -> float:
        return float(np.exp(-(((1 - present.numpy().mean()) / _LIME_KERNEL_WIDTH) ** 2)))

    def explain(case: Case, progress: Progress) -> Explanation:
        def samples(_answer: object, **_: object) -> Iterator["Tensor"]:
            yield from torch.from_numpy(~lime_samples(case)).split(1)

        if not (parts := parts_of(case.passage)):
            return _explanation(case.passage, [], [])
        copies = lime_calls(case)
        score = _DeletionScorer(grader, [(case, parts)], rows=copies, progress=progress)
        found = Lime(score, _RidgeRegression(), closeness, samples).attribute(
            torch.ones(1, len(parts)),
            n_samples=copies,
            perturbations_per_eval=copies,
            return_input_shape=False,
        )
        return _explanation(case.passage, parts, found[0].tolist())

    return [explain(case, progress.nth(index, len(cases))) for index, case in enumerate(cases)]


class _DeletionScorer:
    """This is the function that Captum calls: it scores answers with some of their parts absent.

    `rows` is how many rows it will be given in all, which it needs for its progress.
    """

    def __init__(
        self,
        grader: Grader,
        answers: Sequence[tuple[Case, Sequence[Part]]],
        rows: int,
        progress: Progress,
    ) -> None:
        self._answers = [(Remover(grader, case), parts) for case, parts in answers]
        self._rows, self._done, self._progress = rows, 0, progress

    def __call__(self, present: "Tensor") -> "Tensor":
        """Return a score for each row of [rows, parts]. The rows take the answers in turn."""
        import torch

        is_absent, count = present.numpy() == 0, len(self._answers)
        scores = np.empty(len(present))
        for first, (remover, parts) in enumerate(self._answers):
            removals = [
                frozenset(chain.from_iterable(parts[part] for part in row.nonzero()[0]))
                for row in is_absent[first::count, : len(parts)]
            ]
            start, self._done = self._done, self._done + len(removals)
            progress = self._progress.part(start / self._rows, self._done / self._rows)
            if start:
                progress.step(0, "")
            scores[first::count] = remover.values(removals, progress)
        return torch.from_numpy(scores)


class _RidgeRegression:
    """This is the interpretable model that Captum's `Lime` fits.

    Captum's own draws from torch's random numbers, which would change another user's Gradient SHAP.
    """

    def fit(self, samples: Any) -> None:
        from sklearn.linear_model import Ridge

        present, scores, closeness = (part.double().numpy() for part in samples.dataset.tensors)
        self._weights = Ridge(_LIME_RIDGE).fit(present, scores, closeness).coef_

    def representation(self) -> "Tensor":
        import torch

        return torch.from_numpy(self._weights).unsqueeze(0)


def _groups(part_counts: Sequence[int]) -> list[list[int]]:
    """Return the positions of the answers that share each call of Captum.

    They are padded to the longest, so a long answer has a call of its own. A blank one has none.
    """
    groups: list[list[int]] = []
    for index, count in enumerate(part_counts):
        if count and groups and max(count, part_counts[groups[-1][-1]]) <= MOST_SINGLE_WORDS:
            groups[-1].append(index)
        elif count:
            groups.append([index])
    return groups


def lime_samples(case: Case) -> np.ndarray:
    """[copies, parts]: which parts each copy lacks. The first copy is the answer itself."""
    count, draw = _count_of_parts(case.passage), seeded("lime", case.answer.text)
    is_deleted = np.zeros((lime_calls(case), count), bool)
    for row in is_deleted[1:]:
        row[draw.sample(range(count), draw.randint(1, max(1, count * 2 // 3)))] = True
    return is_deleted


def occlusion_calls(case: Case) -> int:
    """How many texts `occlusion` scores: the answer, and the answer without each part."""
    return 1 + _count_of_parts(case.passage)


def lime_calls(case: Case) -> int:
    """How many copies of the answer `lime` draws. Equal ones are scored once."""
    return max(_FEWEST_LIME_SAMPLES, _LIME_SAMPLES_A_PART * _count_of_parts(case.passage))


def parts_of(passage: Passage) -> list[Part]:
    """Each word alone; or, in a long answer, phrases that end at punctuation if some is near."""
    words = passage.unpunctuated
    if len(words) <= MOST_SINGLE_WORDS:
        return _words(passage)

    def best_cut(number: int) -> int:
        even, first, stop = (len(words) * (2 * number + d) // (2 * PHRASES) for d in (0, -1, 1))
        return min(
            range(first, stop), key=lambda cut: (words[cut] == words[cut - 1] + 1, abs(cut - even))
        )

    cuts = [0, *map(best_cut, range(1, PHRASES)), len(words)]
    return [words[start:end] for start, end in pairwise(cuts)]


def _words(passage: Passage) -> list[Part]:
    return [(position,) for position in passage.unpunctuated]


def _count_of_parts(passage: Passage) -> int:
    return passage.length if passage.length <= MOST_SINGLE_WORDS else PHRASES


def _explanation(passage: Passage, parts: Sequence[Part], by_part: Sequence[float]) -> Explanation:
    weights = [0.0] * len(passage.words)
    for part, weight in zip(parts, by_part, strict=True):
        for position in part:
            weights[position] = weight / len(part)
    if len(parts) == passage.length:
        return Explanation(tuple(weights), signed=True)
    warning = (
        f"This answer is long, so it was deleted in {len(parts)} phrases of about "
        f"{passage.length / len(parts):.0f} words. A phrase's words share its weight equally."
    )
    return Explanation(tuple(weights), signed=True, detail={"phrases": len(parts)}, warning=warning)
