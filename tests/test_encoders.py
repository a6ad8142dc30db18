"""Encoders that are built unlike BERT, each tiny and with random weights."""

import pytest
import transformers
from conftest import FILLERS, KEYWORD, add, planted_files, trained
from tokenizers import ByteLevelBPETokenizer

from sag_core.explain.explanation import Case
from sag_core.explain.methods import METHODS
from sag_core.records import Answer
from sag_core.training.grading import load_grader

SHAPE = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}


def roberta(_, __):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(
        [" ".join(FILLERS)], 270, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    )
    tokenizer = transformers.RobertaTokenizer(vocab=pieces.get_vocab(), merges=[])
    return tokenizer, transformers.RobertaConfig(
        vocab_size=len(tokenizer), max_position_embeddings=66, type_vocab_size=1, **SHAPE
    )


def distilbert(_, tiny_encoder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    shape = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 32}
    return tokenizer, transformers.DistilBertConfig(
        vocab_size=len(tokenizer), max_position_embeddings=64, **shape
    )


def japanese_bert(folder, _):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ガス", KEYWORD, *FILLERS]
    (folder / "pieces.txt").write_text("\n".join(pieces), "utf-8")
    options = {"word_tokenizer_type": "mecab", "mecab_kwargs": {"mecab_dic": "unidic_lite"}}
    tokenizer = transformers.BertJapaneseTokenizer(str(folder / "pieces.txt"), **options)
    return tokenizer, transformers.BertConfig(
        vocab_size=len(pieces), max_position_embeddings=64, **SHAPE
    )


@pytest.mark.parametrize("settings", [{"shared": True}, {"preset": "paper", "learning_rate": 1e-4}])
@pytest.mark.parametrize("build", [roberta, distilbert, japanese_bert])
def test_another_encoder_trains_reloads_and_explains_a_long_answer(
    workspace, tmp_path, tiny_encoder, build, settings
):
    tokenizer, config = build(tmp_path, tiny_encoder)
    tokenizer.save_pretrained(tmp_path / "encoder")
    transformers.AutoModel.from_config(config).half().save_pretrained(tmp_path / "encoder")
    run = trained(
        add(workspace, **planted_files(24, 4))[0],
        encoder=str(tmp_path / "encoder"),
        epochs=1,
        **settings,
    )
    case = Case(run.record.questions["q1"], Answer("q1", "", f"😀 ｶﾞｽ {'salt leaf ' * 40}{KEYWORD}"))
    attention, attribution = (
        METHODS[name].function(load_grader(run, 0), [case])[0]
        for name in ("attention", "integrated-gradients")
    )
    assert all(weight > 0 for weight in attention.weights)
    assert attribution.weights[-1] != 0
    assert not attribution.warning
