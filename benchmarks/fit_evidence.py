"""Fit the built-in weights of `evidence` to a run's highlights, without each fold of questions.

python benchmarks/fit_evidence.py RUN          # print the weights
python benchmarks/fit_evidence.py RUN --write  # and make them the product's
"""

import argparse
import json

import numpy as np
from sklearn.linear_model import LogisticRegression

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.explain.evidence import built_in
from sag_core.explain.explainer import Explainer
from sag_core.store.results.runs import get_run
from sag_core.store.workspace import open_workspace

# Jaccard is a mean over answers, so each answer weighs the same however long it is.
_WEIGHT_OF_AN_ANSWER = 6


def fit_folds(alignment: Alignment) -> list[dict[str, object]]:
    cases = [pair.case for pair in alignment.pairs]
    tables = []
    for case, inputs in zip(cases, alignment.explainer.evidence_inputs(cases), strict=True):
        assert inputs
        columns = built_in.text_features(case, inputs.matcher, inputs.usage)
        columns |= built_in.grader_features(case, inputs.from_grader)
        tables.append(np.column_stack([columns[name] for name in built_in.FEATURES]))
    marked = np.array(
        [w in p.marked for p in alignment.pairs for w in sorted(p.case.passage.content)]
    )
    sizes = [len(table) for table in tables]
    folds = np.repeat([built_in.fold_of(case.question) for case in cases], sizes)
    importance = np.repeat(_WEIGHT_OF_AN_ANSWER / np.array(sizes), sizes)
    words = np.vstack(tables)
    models: list[dict[str, object]] = []
    for fold in range(built_in.FOLDS):
        seen = folds != fold
        means = np.nanmean(words[seen], axis=0)
        model = LogisticRegression().fit(
            np.nan_to_num(words[seen] - means), marked[seen], importance[seen]
        )
        fitted = {"means": means, "weights": model.coef_[0], "bias": model.intercept_[0]}
        models.append({name: value.round(3).tolist() for name, value in fitted.items()})
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    run = get_run(open_workspace(), arguments.run)
    alignment = Alignment(Explainer(run.dataset, run), AlignOptions("human"))
    alignment.compute(["evidence"])
    models = fit_folds(alignment)
    weights = np.array([model["weights"] for model in models])
    for name, column in zip(built_in.FEATURES, weights.T, strict=True):
        print(f"{name:12} {column.mean():+.2f}  ({column.min():+.2f} to {column.max():+.2f})")
    if arguments.write:
        folds = ",\n".join(f"  {json.dumps(model)}" for model in models)
        text = f'{{"features": {json.dumps(built_in.FEATURES)}, "folds": [\n{folds}\n]}}\n'
        built_in.WEIGHTS_FILE.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
