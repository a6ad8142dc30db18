"""The text that a language model reads for an answer, and its tokens."""

import json
import re
import threading
from dataclasses import dataclass, replace
from datetime import date
from itertools import takewhile
from typing import Any

from cachetools import LRUCache
from jinja2 import TemplateError

from sag_core.errors import SagError
from sag_core.graders.external.language_model.spellings import Spellings, Tokens
from sag_core.graders.external.language_model.template import ANSWER, messages_for
from sag_core.graders.external.llm.prompt import data_message
from sag_core.graders.neural.grader import scale_of
from sag_core.graders.neural.pieces import Window
from sag_core.records import Question
from sag_core.wording import number

Offsets = list[tuple[int, int]]
Token = tuple[int, int, int]
"""A token's id, and where it starts and ends in the text."""

_ANSWER_MARK, _REPLY_MARK = "\ue000answer\ue001", "\ue000reply\ue001"
_JSON_CHARACTER = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|.", re.DOTALL)
_MARKUP = re.compile(r"<.+>|\[.+\]")
_OPEN_THOUGHT = re.compile(r"<((?:\w+:)?think|thought)>\s*\Z")
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_NO_THINKING = {"enable_thinking": False, "thinking": False}
_REPLY_START = "Score:"
"""Without these words, a small model seldom starts its reply with a number."""
_QUESTIONS_KEPT = 64


@dataclass(frozen=True)
class Prompt:
    """One answer's prompt as tokens."""

    shared: Tokens
    """Its start, which is the same for the question's other answers and is read only once."""
    window: Window
    """The rest of it, with the place of the answer's pieces."""
    spellings: Spellings
    rows_before: int = 0
    """The rows that its attention maps have before those of the window's tokens."""

    @property
    def windows(self) -> list[Window]:
        """The window, with the answer's place as it is in the attention maps."""
        return [replace(self.window, start=self.window.start + self.rows_before)]

    @property
    def positions(self) -> slice:
        """Where the answer's pieces lie in the window."""
        return slice(self.window.start, self.window.start + len(self.window.pieces))

    @property
    def length(self) -> int:
        return len(self.shared) + len(self.window.ids)


@dataclass(frozen=True)
class _Frame:
    """What is the same in all of a question's prompts."""

    before: str
    after: str
    start_ids: list[int]
    spellings: Spellings


class PromptMaker:
    """Writes prompts in a tokenizer's chat template, or as plain text if it has none."""

    def __init__(self, tokenizer: Any, template: str, today: date, is_causal: bool) -> None:
        """`today` is the date that a chat template may write, so that scores never change."""
        self.tokenizer = tokenizer
        self._template, self._today, self._is_causal = template, today, is_causal
        self._control_ids = set(tokenizer.all_special_ids) | {
            token_id
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special or _MARKUP.fullmatch(token.content)
        }
        self._frames: LRUCache[Question, _Frame] = LRUCache(_QUESTIONS_KEPT)
        # A fast tokenizer raises "Already borrowed" when threads share it.
        self._lock = threading.Lock()

    def text(self, question: Question, answer: str) -> str:
        """Return the whole prompt for this answer."""
        with self._lock:
            frame = self._frame(question)
        return frame.before + "".join(self._written(answer)) + frame.after

    def tokens(self, question: Question, answer: str, shares: bool) -> tuple[Prompt, Offsets]:
        """Return the prompt, and where each of the answer's pieces lies in the answer.

        With `shares`, the start that all answers have in common is set apart.
        """
        written = self._written(answer)
        # For each character that is written, its place in the answer.
        origins = [place for place, characters in enumerate(written) for _ in characters]
        with self._lock:
            frame = self._frame(question)
            start, end = len(frame.before), len(frame.before) + len(origins)
            tokens, held = self._with_answer(
                frame.before + "".join(written) + frame.after, start, end
            )
        offsets = []
        for _, first, stop in tokens[held.start : held.stop]:
            # A token may hold characters of the prompt too, such as a closing quotation mark.
            first, last = (min(max(at, start), end - 1) - start for at in (first, stop - 1))
            offsets.append((origins[first], origins[max(first, last)] + 1))
        ids = [token_id for token_id, _, _ in tokens]
        pairs = zip(ids[: held.start] if shares else (), frame.start_ids, strict=False)
        shared = tuple(one for one, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        window = Window(ids[len(shared) :], [], held.start - len(shared), range(len(held)))
        return Prompt(shared, window, frame.spellings), offsets

    def _with_answer(self, text: str, start: int, end: int) -> tuple[list[Token], range]:
        """Return a prompt's tokens, and which of them hold the answer, `text[start:end]`."""
        tokens: list[Token] = []
        held: list[int] = []
        for token in self._tokenize(text):
            token_id, first, stop = token
            overlap = text[max(start, first) : min(end, stop)]
            # A template's own token may take in the spaces beside it.
            is_of_template = token_id in self._control_ids and not overlap.strip()
            if is_of_template or not (first < end and stop > start and start < end):
                tokens.append(token)
            else:
                pieces = self._as_text(text, token)
                held += range(len(tokens), len(tokens) + len(pieces))
                tokens += pieces
        return tokens, range(held[0], held[-1] + 1) if held else range(0)

    def _written(self, answer: str) -> list[str]:
        """Return how each of the answer's characters is written in the prompt."""
        if ANSWER in self._template:
            return list(answer)
        before, after = data_message(_ANSWER_MARK, ()).split(_ANSWER_MARK)
        escaped = data_message(answer, ()).removeprefix(before).removesuffix(after)
        return _JSON_CHARACTER.findall(escaped)

    def _tokenize(self, text: str, *, is_whole: bool = True) -> list[Token]:
        """Return the text's tokens. A chat template writes its own special tokens."""
        made = self.tokenizer(
            text,
            add_special_tokens=is_whole and not self.tokenizer.chat_template,
            return_offsets_mapping=True,
            return_special_tokens_mask=True,
            verbose=False,
        )
        tokens = [(i, *at) for i, at in zip(made["input_ids"], made["offset_mapping"], strict=True)]
        # The reply follows the prompt, so no token may be added to say that the text has ended.
        while self._is_causal and tokens and made["special_tokens_mask"][len(tokens) - 1]:
            tokens.pop()
        return tokens

    def _as_text(self, text: str, token: Token) -> list[Token]:
        """Return the token, or the pieces of its characters if a student typed one such as </s>."""
        token_id, start, end = token
        typed = text[start:end].strip()
        is_unknown = token_id == self.tokenizer.unk_token_id and typed != self.tokenizer.unk_token
        if token_id not in self._control_ids or is_unknown or len(typed) < 2:
            return [token]
        cut = text.index(typed, start) + 1
        return [
            piece
            for first, last in ((start, cut), (cut, end))
            for part_id, a, b in self._tokenize(text[first:last], is_whole=False)
            for piece in self._as_text(text, (part_id, first + a, first + b))
        ]

    def _frame(self, question: Question) -> _Frame:
        if question not in self._frames:
            text = self._rendered(*messages_for(self._template, question, _ANSWER_MARK))
            text += "" if ANSWER in self._template else _REPLY_START
            if text.count(_ANSWER_MARK) != 1:
                raise SagError("The model's chat template does not write the user's message once.")
            # A space at the end belongs to the reply's first token.
            before, after = text.rstrip(" ").split(_ANSWER_MARK)
            # The last token before the answer may join with the answer's first characters.
            start_ids = [token_id for token_id, _, _ in self._tokenize(before)[:-1]]
            spellings = [self._spell(level, f"a{after}") for level in scale_of(question).levels]
            if sum(map(len, spellings)) != len(set().union(*spellings)):
                raise SagError("The model's tokenizer writes two of the scale's scores alike.")
            self._frames[question] = _Frame(before, after, start_ids, Spellings(spellings))
        return self._frames[question]

    def _rendered(self, system: str, user: str) -> str:
        """Return the two messages as one text, up to where the reply starts."""
        together = f"{system}\n\n{user}" if system else user
        if not self.tokenizer.chat_template:
            return f"{together}\n\n" if system else together
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        # Some templates refuse a system message, and some drop it.
        if not system or system not in self._chat(messages):
            messages = [{"role": "user", "content": together}]
        opened = self._chat(messages)
        # How the template writes a finished reply shows what stands between that and the score.
        replied = self._chat([*messages, {"role": "assistant", "content": _REPLY_MARK}])
        if opened and replied.startswith(opened) and _REPLY_MARK in replied:
            return replied.partition(_REPLY_MARK)[0]
        thought = _OPEN_THOUGHT.search(opened)
        return f"{opened}\n</{thought[1]}>\n\n" if thought else opened

    def _chat(self, messages: list[dict[str, str]]) -> str:
        """Return the messages in the chat template. It is empty if the template refuses them."""
        template = _TODAY.sub(
            lambda call: json.dumps(self._today.strftime(call[2])),
            self.tokenizer.get_chat_template(),
        )
        try:
            text: str = self.tokenizer.apply_chat_template(
                messages,
                tokenize=False,
                add_generation_prompt=messages[-1]["role"] == "user",
                chat_template=template,
                **_NO_THINKING,
            )
        except TemplateError:
            return ""
        return text

    def _spell(self, level: float, prompt_end: str) -> list[Tokens]:
        """Return the tokens of a reply that is this score, with and without a space before it."""
        replies = {self._reply_ids(space + number(level), prompt_end) for space in ("", " ")}
        known = [ids for ids in sorted(replies) if ids and self.tokenizer.unk_token_id not in ids]
        if not known:
            raise SagError(f"The model's tokenizer cannot write the score {number(level)}.")
        return known

    def _reply_ids(self, reply: str, prompt_end: str) -> Tokens:
        if not self._is_causal:
            ids = self.tokenizer(text_target=reply)["input_ids"]
            end = self.tokenizer.eos_token_id
            return tuple(takewhile(lambda token_id: token_id != end, ids))
        # A tokenizer may write a text differently at the start than after other text.
        before, both, alone = (
            tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))
            for text in (prompt_end, prompt_end + reply, reply)
        )
        return both[len(before) :] if both[: len(before)] == before else alone
