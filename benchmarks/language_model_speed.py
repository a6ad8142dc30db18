"""Check and time an attached language model against a plain loop over `transformers`.

    python benchmarks/language_model_speed.py --model HuggingFaceTB/SmolLM2-135M-Instruct
    python benchmarks/language_model_speed.py [--config config.json]

Without --model, the weights are random and nothing is downloaded. The shape is then that of the
config, or of SmolLM2-135M. SAG_DEVICE chooses the device. Both sides use float32, and the plain
loop has transformers' default attention. The answers are those of the English example.
"""

import argparse
import csv
import tempfile
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
import transformers
from bert_speed import now
from tokenizers import ByteLevelBPETokenizer
from torch import Tensor

from sag_core.graders.external.hugging_face_source import CAUSAL, read_source
from sag_core.graders.external.language_model.grader import (
    LanguageModelGrader,
    copy_language_model,
    load_language_model,
)
from sag_core.graders.external.llm.prompt import DEFAULT_PROMPT
from sag_core.graders.neural.devices import best_device
from sag_core.records import Answer, Prediction, Question, Scale

DEVICE = best_device()
STEPS = 12
"""The points on a path at which Integrated Gradients first takes gradients."""
SMOLLM2_SHAPE: dict[str, Any] = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "vocab_size": 49152,
    "tie_word_embeddings": True,
}


def read_example(name: str) -> list[dict[str, str]]:
    with (files("sag_core.examples") / "english" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def save_random_model(folder: Path, config_file: str | None, texts: list[str]) -> None:
    """Save a model of random weights, with a tokenizer that has a token for most words."""
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, 2000, min_frequency=1, show_progress=False)
    transformers.TokenizersBackend(tokenizer_object=pieces).save_pretrained(folder)
    config: Any = transformers.LlamaConfig(**SMOLLM2_SHAPE)
    if config_file:
        config = transformers.AutoConfig.from_pretrained(config_file)
    kind = "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else CAUSAL
    torch.manual_seed(0)
    getattr(transformers, kind).from_config(config).save_pretrained(folder)


def plain_value(
    model: Any, grader: LanguageModelGrader, question: Question, text: str, shares: Tensor | None
) -> Tensor:
    """The expected score from whole prompts: for the answer, or at these points on its path."""
    network = grader.network
    prompt, _ = network.maker.tokens(question, text, shares=False)
    logits: dict[tuple[int, ...], Tensor] = {}
    for stems in prompt.spellings.branches:
        ids, arguments = prompt.window.ids, dict[str, Any]()
        if model.config.is_encoder_decoder:
            reply = [model.generation_config.decoder_start_token_id, *stems[-1]]
            rows = 1 if shares is None else len(shares)
            arguments["decoder_input_ids"] = torch.tensor([reply] * rows, device=DEVICE)
        else:
            ids, arguments["logits_to_keep"] = [*ids, *stems[-1]], len(stems)
        vectors = model.get_input_embeddings()(torch.tensor([ids], device=DEVICE))
        if shares is not None:
            vectors = vectors.repeat(len(shares), 1, 1)
            vectors[:, prompt.positions] = mixed(grader, question, text, shares)
        found = model(inputs_embeds=vectors, use_cache=False, **arguments).logits
        logits.update(zip(stems, found.unbind(1), strict=True))
    stacked = torch.stack([logits[stem] for stem in prompt.spellings.stems], 1)
    return grader.total(prompt.spellings.log_probabilities(stacked), question)


def mixed(grader: LanguageModelGrader, question: Question, text: str, shares: Tensor) -> Tensor:
    """[points, pieces, width]: the answer's vectors at these shares of the way to it."""
    encoded = grader.network.encode(question, Answer("", "", text))
    baseline = grader.network.baseline(encoded)
    return baseline + shares[:, None, None] * (grader.network.vectors(encoded) - baseline)


def compare(what: str, count: int, *sides: Callable[[int], list[float]]) -> None:
    """Time our side and the plain one on `count` answers each, after one answer to warm up."""
    seconds, results = [], []
    for side in sides:
        side(1)
        started = now()
        results.append(torch.tensor(side(count)))
        seconds.append(now() - started)
    ours, plain = (count / taken for taken in seconds)
    print(
        f"{what}: {ours:.2f} answers a second, against {plain:.2f}: {ours / plain:.1f} times; "
        f"the results differ by {(results[0] - results[1]).abs().max():.1e} at most"
    )


def measure(
    grader: LanguageModelGrader, model: Any, question: Question, texts: list[str], count: int
) -> None:
    network = grader.network

    def our_scores(count: int) -> list[float]:
        found = grader.predict(question, [Answer("", "", text) for text in texts[:count]])
        return [one.value for one in found if isinstance(one, Prediction)]

    @torch.no_grad()
    def plain_scores(count: int) -> list[float]:
        return [float(plain_value(model, grader, question, text, None)) for text in texts[:count]]

    def our_value(text: str, shares: Tensor) -> Tensor:
        batch = [network.encode(question, Answer("", "", text))] * len(shares)
        return grader.total(network(batch, mixed(grader, question, text, shares)).scores, question)

    def slopes(value: Callable[[str, Tensor], Tensor], count: int) -> list[float]:
        shares = torch.linspace(0, 1, STEPS, device=DEVICE, requires_grad=True)
        found = [torch.autograd.grad(value(t, shares).sum(), shares)[0] for t in texts[:count]]
        return torch.cat(found).tolist()

    compare("scores", count, our_scores, plain_scores)
    compare(
        f"gradients at {STEPS} points",
        max(1, count // 10),
        lambda n: slopes(our_value, n),
        lambda n: slopes(
            lambda text, shares: plain_value(model, grader, question, text, shares), n
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="A folder or a name on Hugging Face.")
    parser.add_argument("--config", help="A config.json, for a model with random weights.")
    parser.add_argument("--answers", type=int, default=30 if DEVICE.type == "cpu" else 120)
    given = parser.parse_args()
    [row], texts = read_example("questions.csv"), [r["text"] for r in read_example("answers.csv")]
    texts = [text for text in texts if text.strip()]
    question = Question("", row["prompt"], row["reference"], scale=Scale((0, 1, 2, 3, 4)))
    with tempfile.TemporaryDirectory() as scratch:
        if not (name := given.model):
            name, corpus = f"{scratch}/random", [*texts, DEFAULT_PROMPT, question.stated_text]
            save_random_model(Path(name), given.config, corpus)
        source = read_source(name)
        copy_language_model(source, DEFAULT_PROMPT, None, [question], Path(scratch))
        grader = load_language_model(Path(scratch))
        model = getattr(transformers, source.auto_class).from_pretrained(name, dtype=torch.float32)
        prompt = grader.network.encode(question, Answer("", "", texts[0])).inputs
        print(
            f"{model.num_parameters() / 1e6:,.0f}M weights on {DEVICE}, {torch.get_num_threads()} "
            f"threads; {len(prompt.shared)} of the first prompt's {prompt.length} tokens are shared"
        )
        model = model.requires_grad_(False).eval().to(DEVICE)
        measure(grader, model, question, texts, min(given.answers, len(texts)))


if __name__ == "__main__":
    main()
