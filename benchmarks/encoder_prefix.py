"""Whether e5's prefix "query: " helps the ensemble's detectors, on ASAP-SAS's dev answers.

python benchmarks/encoder_prefix.py $SAG_DATA/asap-sas/answers-corrected.csv
"""

import sys

import numpy as np
import pandas as pd
import torch
from scipy.stats import bootstrap
from sklearn.metrics import cohen_kappa_score

from sag_core.config import read_config
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.detectors import FrozenEncoder
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.pretrained import load_pretrained
from sag_core.metrics.estimate import Floats
from sag_core.records import Question
from trainers.common.detectors import fit_detectors

PREFIX = "query: "
PROMPTS = (1, 2, 5, 6, 10)
TRAINING_ANSWERS = 400
LAYERS = 6


def dev_values(
    encoder: FrozenEncoder, train: pd.DataFrame, dev: pd.DataFrame, prefix: str
) -> Floats:
    """The detectors' values for the dev answers. They read only the answer's own pieces."""
    skipped = len(encoder.network.splitter.split(prefix)[0])
    texts = [prefix + text for text in (*train["text"], *dev["text"])]
    states = [text_states[skipped:] for text_states in encoder.states(Question(""), texts)]
    detectors, _ = fit_detectors(states[: len(train)], train["score"].to_numpy(float), seed=0)
    with torch.no_grad():
        values = torch.stack([detector(states[len(train) :]) for detector in detectors])
    return np.asarray(values.mean(0).numpy(), dtype=float)


def main(path: str) -> None:
    answers = pd.read_csv(path).dropna(subset="text")
    network = BertNetwork(*load_pretrained(read_config().encoder_ensemble, LAYERS), Head())
    encoder = FrozenEncoder(network)
    errors: dict[str, list[float]] = {"": [], PREFIX: []}
    kappas: dict[str, list[float]] = {"": [], PREFIX: []}
    for prompt in PROMPTS:
        of_prompt = answers[answers["question_id"] == prompt]
        train = of_prompt[of_prompt["split"] == "train"].sample(TRAINING_ANSWERS, random_state=0)
        dev = of_prompt[of_prompt["split"] == "dev"]
        for prefix in errors:
            values = dev_values(encoder, train, dev, prefix)
            scores = values.round().clip(0, of_prompt["score"].max())
            kappas[prefix].append(cohen_kappa_score(dev["score"], scores, weights="quadratic"))
            errors[prefix] += list((values - dev["score"]) ** 2)
            print(f"prompt {prompt}, prefix {prefix!r}: QWK {kappas[prefix][-1]:.3f}", flush=True)
    for prefix, own_errors in errors.items():
        print(f"{prefix!r}: QWK {np.mean(kappas[prefix]):.3f}, MSE {np.mean(own_errors):.4f}")
    change = np.subtract(errors[PREFIX], errors[""])
    low, high = bootstrap((change,), np.mean, rng=0).confidence_interval
    print(f"MSE changes by {change.mean():+.4f} [{low:+.4f}, {high:+.4f}], n = {len(change)}")


if __name__ == "__main__":
    main(sys.argv[1])
