"""Inner products of new answers' features with those of the training answers."""

import numpy as np

from sag_core.graders.ngrams.features import Sparse
from sag_core.metrics.estimate import Floats

_COMMON_SHARE = 1 / 8
"""A feature that this share of the training answers have is quicker to multiply in a dense row."""
_MOST_DENSE_CELLS = 8_000_000
_DENSE_FROM = 0.08


class WeightedProducts:
    """Multiplies by the training answers: by BLAS for common features, and sparsely for the rest.

    Nearly all the work of a plain sparse product goes to features such as " th".
    """

    def __init__(self, known: Sparse, weights: Floats) -> None:
        from scipy import sparse

        by_feature = known.T.tocsr()
        counts = np.diff(by_feature.indptr)
        common = np.flatnonzero(counts >= _COMMON_SHARE * known.shape[0])
        by_count = np.argsort(-counts[common], kind="stable")
        self._common = np.sort(common[by_count[: _MOST_DENSE_CELLS // known.shape[0]]])
        self._dense = by_feature[self._common].toarray() * weights[self._common, None]
        counts[self._common] = 0
        answers = by_feature.indices[(counts > 0).repeat(np.diff(by_feature.indptr))]
        self._rare = sparse.csr_matrix(
            (weights.repeat(counts), answers, np.append(0, counts.cumsum())), by_feature.shape
        )

    def of(self, features: Sparse) -> Floats:
        """Return [answers, training answers]: `features @ diag(weights) @ known.T`."""
        from scipy import sparse

        common = features[:, self._common].astype(float)
        is_dense = common.nnz > _DENSE_FROM * common.shape[0] * common.shape[1]
        products: Floats = (common.toarray() if is_dense else common) @ self._dense
        # An answer's features' rows, laid end to end, are its row once repeated cells are added.
        rows = self._rare[features.indices]
        rows.data *= features.data.repeat(np.diff(rows.indptr))
        joined = (rows.data, rows.indices, rows.indptr[features.indptr])
        products += sparse.csr_matrix(joined, products.shape).toarray()
        return products
