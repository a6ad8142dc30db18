"""Reading the body of a chat completion, and telling whether the model saw its whole prompt."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from sag_core.graders.external.llm.failures import CutOffError, DeclinedError

_SMALLEST_CONTEXT = 256
"""A smaller count of prompt tokens is a placeholder, or leaves out those that were cached."""
_CONTEXT_STEP = 1024
_KEPT_TOKENS = 3
"""Newer versions of Ollama cut a prompt to half of the context, and up to this many more."""
_ESTIMATE_MARGIN = 1.2


class _Token(BaseModel):
    token: str
    logprob: float | None = None


class _Tokens(BaseModel):
    content: list[_Token] | None = None


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Tokens | None = None
    error: Any = None


class _Usage(BaseModel):
    prompt_tokens: float | None = None


class _Body(BaseModel):
    choices: list[_Choice]
    usage: _Usage | None = None
    system_fingerprint: Any = None
    error: Any = None


@dataclass(frozen=True)
class Completion:
    """What the model wrote."""

    content: str
    tokens: list[tuple[str, float]]
    """Each token with its log-probability; empty if the server gives none."""


def estimated_tokens(text: str) -> float:
    """Return a rough count: a token for four ASCII characters, and one for each other character."""
    plain = len(text.encode("ascii", "ignore"))
    return plain / 4 + len(text) - plain


def read_completion(body: str, prompt: str) -> Completion | None:
    """Return the completion in a response's body, or None if that holds an error or anything else.

    Raises a CallFailedError if the model refused, was cut off, or got only a part of `prompt`.
    """
    try:
        parsed = _Body.model_validate_json(body)
        choice = parsed.choices[0]
    except (ValidationError, IndexError):
        return None
    ending, message = choice.finish_reason or "", choice.message or _Message()
    if parsed.error or choice.error or ending == "error":
        return None
    if message.refusal or ending.startswith(("content_filter", "refusal")):
        raise DeclinedError("The model refused to grade it.")
    read = int((parsed.usage and parsed.usage.prompt_tokens) or 0)
    if _was_cut(prompt, read, is_ollama=parsed.system_fingerprint == "fp_ollama"):
        raise DeclinedError(
            f"The server cut the prompt to {read:,} tokens, so the model did not see all of it. "
            "Raise its context length (OLLAMA_CONTEXT_LENGTH for Ollama), or use fewer examples."
        )
    if ending == "length":
        raise CutOffError
    content = message.content or ""
    if not isinstance(content, str):
        content = "".join(part.text for part in content if part.type == "text")
    tokens = (choice.logprobs and choice.logprobs.content) or []
    return Completion(content, [(t.token, t.logprob) for t in tokens if t.logprob is not None])


def _was_cut(prompt: str, tokens_read: int, *, is_ollama: bool) -> bool:
    """Return whether a server that reports this many prompt tokens has dropped some.

    Without the model's tokenizer, there are two signs: fewer tokens than words, and a count that
    is a context's size although the prompt should be longer.
    """
    if tokens_read < _SMALLEST_CONTEXT:
        return False
    if tokens_read < len(prompt.split()):
        return True
    steps, rest = divmod(tokens_read, _CONTEXT_STEP)
    if is_ollama and steps > 1 and tokens_read.bit_count() == 1:
        return True  # the context is full to the last token, so even a slight cut shows
    return rest <= _KEPT_TOKENS and estimated_tokens(prompt) > _ESTIMATE_MARGIN * tokens_read
