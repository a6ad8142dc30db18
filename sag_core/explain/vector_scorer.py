"""A neural grader's unrounded score as a function of the input vectors of answers' pieces.

The question, the special tokens and the attention mask stay as they are. The vectors apply to one
call alone, so one user's attribution cannot change another's prediction.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from sag_core.explain.explanation import Case, Explanation
from sag_core.graders import Grader
from sag_core.metrics.estimate import Floats

if TYPE_CHECKING:
    from torch import Tensor

    from sag_core.graders.neural.grader import HasNetwork
    from sag_core.graders.neural.network import Encoded


class VectorScorer:
    """Scores answers from input vectors, for the gradient methods.

    An *owner* is an answer's position in `cases`. Each row has one, so answers can share a pass.
    """

    def __init__(
        self, grader: "HasNetwork", cases: Sequence[Case], batch: Sequence["Encoded"]
    ) -> None:
        self.grader = grader
        self.network = grader.network
        self.cases = cases
        self.batch = batch
        self._baselines = [self.network.baseline(encoded).detach() for encoded in batch]
        self._vectors = [self.network.vectors(encoded).detach() for encoded in batch]
        self._midways = [
            float(start.norm() / (start.norm() + end.norm()).clamp(min=1e-12))
            for start, end in zip(self._baselines, self._vectors, strict=True)
        ]

    def baselines(self, owners: Sequence[int]) -> "Tensor":
        """Return the vectors that stand for absent pieces, [rows, pieces, width]."""
        return _padded(self._baselines, owners)

    def vectors(self, owners: Sequence[int]) -> "Tensor":
        """Return the input vectors of the answers' pieces, [rows, pieces, width]."""
        return _padded(self._vectors, owners)

    def mixed(self, owners: Sequence[int], shares: "Tensor") -> "Tensor":
        """Return each piece's vector, that share of the way from its baseline to the answer's."""
        baselines = self.baselines(owners)
        return baselines + shares.unsqueeze(-1) * (self.vectors(owners) - baselines)

    def midway(self, owners: Sequence[int]) -> "Tensor":
        """Return the share at which the answer's part of a mix is as long as the baseline's."""
        return self._vectors[0].new_tensor([self._midways[owner] for owner in owners])

    def for_each_piece(self, owners: Sequence[int], values: Sequence[float]) -> "Tensor":
        """Return [rows, pieces], with each row's value repeated for all of its pieces."""
        pieces = max(len(self.batch[owner].pieces) for owner in owners)
        return self._vectors[0].new_tensor(values).unsqueeze(1).repeat(1, pieces)

    def score(self, vectors: "Tensor", owners: Sequence[int]) -> "Tensor":
        """[rows]. Captum stacks copies of its input, so the owners repeat to fill the rows."""
        import torch

        owners = [*owners] * (len(vectors) // len(owners))
        scores = self.network([self.batch[owner] for owner in owners], vectors).scores
        questions = [self.cases[owner].question for owner in owners]
        totals = {question: self.grader.total(scores, question) for question in set(questions)}
        return torch.stack([totals[question][row] for row, question in enumerate(questions)])

    def explanation(self, owner: int, by_piece: "Tensor | Floats") -> Explanation:
        """Signed word weights, summed from the weights of that answer's pieces."""
        encoded = self.batch[owner]
        by_word = encoded.passage.sum_pieces(
            encoded.pieces, by_piece[: len(encoded.pieces)].tolist()
        )
        return Explanation(by_word, signed=True, warning=encoded.warning)


def _padded(by_owner: Sequence["Tensor"], owners: Sequence[int]) -> "Tensor":
    from torch.nn.utils.rnn import pad_sequence

    return pad_sequence([by_owner[owner] for owner in owners], batch_first=True)


def with_scorer(
    grader: Grader, cases: Sequence[Case], explain: Callable[[VectorScorer], list[Explanation]]
) -> list[Explanation]:
    """The explanations that `explain` gives the answers with words, and zeros for the rest."""
    from sag_core.graders.neural.devices import exclusive_use

    neural = cast("HasNetwork", grader)
    batch = [neural.network.encode(case.question, case.answer) for case in cases]
    nonblank = [i for i, case in enumerate(cases) if batch[i].pieces and case.passage.words]
    with exclusive_use(neural.network.device):
        scorer = VectorScorer(neural, [cases[i] for i in nonblank], [batch[i] for i in nonblank])
        found = dict(zip(nonblank, explain(scorer), strict=True))
    return [
        found.get(index) or Explanation((0.0,) * len(case.passage.words), signed=True)
        for index, case in enumerate(cases)
    ]
