"""Tiny language models with random weights, and a plain reading of their scores."""

import json

import torch
import transformers
from tiny_models import WORDS
from tokenizers import ByteLevelBPETokenizer, SentencePieceUnigramTokenizer, pre_tokenizers

from sag_core.graders.external.llm.prompt import DEFAULT_PROMPT

CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SHAPE = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 1024,
    "initializer_range": 0.2,
}
_CORPUS = [" ".join(WORDS * 3), DEFAULT_PROMPT, '{"answer": "The salt."} 0 1 2 _'] * 3


def _byte_pieces(folder, chat=None):
    """Like most chat models' tokenizers: it writes 10 as two tokens, and a space as a third."""
    pieces = ByteLevelBPETokenizer()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    pieces.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    pieces.train_from_iterator(_CORPUS, 500, special_tokens=special, show_progress=False)
    merges = [tuple(pair) for pair in json.loads(pieces.to_str())["model"]["merges"]]
    tokenizer = transformers.GPT2Tokenizer(vocab=pieces.get_vocab(), merges=merges)
    tokenizer.add_special_tokens({"additional_special_tokens": special[1:]})
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template = chat
    tokenizer.save_pretrained(folder)
    return {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0}


def llama(folder, chat=CHAT):
    return transformers.LlamaConfig(**_byte_pieces(folder, chat), num_key_value_heads=1, **SHAPE)


def gpt2(folder):
    """It has no chat template, and its positions are learnt."""
    shape = {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.2}
    return transformers.GPT2Config(**_byte_pieces(folder), **shape)


def gemma(folder):
    """It scales its input vectors, caps its logits, and half of its layers see only 24 tokens."""
    local = {"sliding_window": 24, "final_logit_softcapping": 3.0, "head_dim": 8}
    local |= {"num_key_value_heads": 1, "pad_token_id": None}
    return transformers.Gemma2Config(**_byte_pieces(folder, CHAT), **local, **SHAPE)


def bloom(folder):
    """It takes its positions from the mask, and so accepts no mask of ours."""
    shape = {"hidden_size": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.2}
    return transformers.BloomConfig(**_byte_pieces(folder), **shape)


def mamba(folder):
    """It has no attention."""
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 2, "initializer_range": 0.2}
    return transformers.MambaConfig(**_byte_pieces(folder), **shape)


def t5(folder):
    pieces = SentencePieceUnigramTokenizer()
    pieces.train_from_iterator(
        [*_CORPUS, "3456789-/|"],
        200,
        show_progress=False,
        special_tokens=["<pad>", "</s>", "<unk>"],
        unk_token="<unk>",
    )
    vocab = [tuple(piece) for piece in json.loads(pieces.to_str())["model"]["vocab"]]
    transformers.T5Tokenizer(vocab=vocab, extra_ids=0).save_pretrained(folder)
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    return transformers.T5Config(vocab_size=len(vocab), decoder_start_token_id=0, **shape)


def auto_class(config):
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    return transformers.AutoModelForCausalLM


def saved_language_model(folder, build=llama, **options):
    folder.mkdir(exist_ok=True)
    torch.manual_seed(0)
    config = build(folder, **options)
    auto_class(config).from_config(config).save_pretrained(folder)
    return folder


def load(folder):
    """The model and its tokenizer, by transformers alone."""
    kind = auto_class(transformers.AutoConfig.from_pretrained(folder))
    model = kind.from_pretrained(folder, attn_implementation="eager", dtype=torch.float32)
    return model.eval(), transformers.AutoTokenizer.from_pretrained(folder)


@torch.no_grad()
def plain_probabilities(model, tokenizer, text, scores):
    """Each score's share of the replies, from one whole forward pass for each of its spellings."""
    ids = tokenizer(text, add_special_tokens=not tokenizer.chat_template).input_ids

    def chance(reply):
        if model.config.is_encoder_decoder:
            logits = model(torch.tensor([ids]), labels=torch.tensor([reply])).logits[0]
        else:
            logits = model(torch.tensor([[*ids, *reply]])).logits[0, len(ids) - 1 : -1]
        return float(logits.double().softmax(-1)[range(len(reply)), reply].prod())

    spelled = {
        tuple(tokenizer.encode(space + score, add_special_tokens=False)): score
        for score in scores
        for space in ("", " ")
    }
    left = {}
    for reply in sorted(spelled, key=len, reverse=True):  # 1 is what 10 and 1.5 leave of "1…"
        left[reply] = chance(reply) - sum(p for to, p in left.items() if to[: len(reply)] == reply)
    shares = [sum(p for reply, p in left.items() if spelled[reply] == score) for score in scores]
    return [share / sum(shares) for share in shares]
