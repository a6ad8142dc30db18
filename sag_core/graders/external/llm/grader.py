"""The grader that asks an LLM, and what is stored of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from rapidfuzz.distance import LCSseq

from sag_core.formats.people.name_hashes import NameHashes
from sag_core.graders.base import Ability
from sag_core.graders.confidence import Calibration
from sag_core.graders.external.llm.asking import Asker, Connection
from sag_core.graders.external.llm.examples import Example, ExampleFinder
from sag_core.graders.external.llm.names import Masked, NameMask, further_names, known_names
from sag_core.graders.external.llm.prompt import data_message, instructions
from sag_core.graders.external.llm.quoting import with_original_quotes
from sag_core.graders.external.llm.reply import Reply, ReplyForm
from sag_core.graders.external.llm.reply_cache import Request
from sag_core.records import Answer, NoScore, Prediction, Question
from sag_core.store.contents.names import load_name_hashes
from sag_core.store.datasets import Dataset, load_answers
from sag_core.text.instructions import InstructionDetector

GIVES_ORDERS = NoScore("The answer tells the grader what to do.")
_SAMPLING_TEMPERATURE = 0.7
_WITHOUT = {
    "temperature": "The model refused a temperature, so it used its own, and a new call may give "
    "another score.",
    "seed": "The server refused a seed, so a new call may give another score.",
}


@dataclass(frozen=True)
class LlmSetup:
    """All that is stored of an LLM grader. The key is not part of it."""

    connection: Connection
    model: str
    prompt: str
    example_count: int
    samples: int
    max_tokens: int
    seed: int
    wants_confidence: bool
    graded: Mapping[str, Sequence[Example]] = field(hash=False)
    """The answers from which examples are chosen, by question."""
    calibration: Calibration | None = None
    """None if the grader gives no confidence."""


@dataclass(frozen=True)
class Prompt:
    """What is sent for one answer."""

    system: str
    answer: Masked
    examples: Sequence[Example]

    @property
    def messages(self) -> list[dict[str, str]]:
        """The system message and the user's."""
        graded = [(example.text, example.score) for example in self.examples]
        return [
            {"role": "system", "content": self.system},
            {"role": "user", "content": data_message(self.answer.text, graded)},
        ]


class LlmGrader:
    """Scores answers by asking a chat model, and gives its rationale and quotes."""

    abilities: frozenset[Ability] = frozenset({"quotes"})

    def __init__(self, setup: LlmSetup, dataset: Dataset) -> None:
        self._setup, self._dataset = setup, dataset
        self._asker = Asker(setup.connection, dataset)
        self._finders: dict[tuple[str, NameHashes], ExampleFinder] = {}
        self._refused_parameters: set[str] = set()

    def notes_on(self, questions: Mapping[str, Question], answers: Sequence[Answer]) -> list[str]:
        """Return a sentence for each parameter that was refused, if that affects the scores."""
        return [note for name, note in _WITHOUT.items() if name in self._refused_parameters]

    @cached_property
    def _stored(self) -> tuple[dict[tuple[str, str], str], NameHashes]:
        """The data set's texts by their answers' keys, and the names in its columns."""
        answers = load_answers(self._dataset)
        names = NameHashes().with_names(known_names(answers))
        return {answer.key: answer.text for answer in answers}, names

    def prompts(self, question: Question, answers: Sequence[Answer]) -> list[Prompt]:
        """Return what is sent for each answer."""
        setup, (texts, kept_names) = self._setup, self._stored
        # Read anew, since importing a file again can add names and change nothing else.
        dropped_names = load_name_hashes(self._dataset)
        brought_names = NameHashes().with_names(known_names(answers))
        mask = NameMask([kept_names, dropped_names, brought_names, *further_names()], question)
        if (key := (question.question_id, dropped_names)) not in self._finders:
            graded = setup.graded.get(question.question_id, ())
            example_mask = NameMask([kept_names, dropped_names], question)
            masked = [Example(example_mask(example.text).text, example.score) for example in graded]
            self._finders[key] = ExampleFinder(question, masked, setup.example_count)
        finder = self._finders[key]
        system = instructions(setup.prompt, question, ReplyForm(question))
        prompts = []
        for answer in answers:
            # An audit's edit of the answer 17 has the id "17 (edited)".
            original_key = answer.question_id, answer.answer_id.rpartition(" (")[0]
            stored = texts.get(answer.key) or texts.get(original_key, "")
            sent = mask.edited(answer.text, stored)
            # An answer with words deleted keeps its examples, or those would explain the change.
            if _is_part_of(answer.text, stored):
                examples = finder.similar_to(mask(stored).text, also_not=sent.text)
            else:
                examples = finder.similar_to(sent.text, also_not=mask(stored).text)
            prompts.append(Prompt(system, sent, examples))
        return prompts

    def _request(self, messages: list[dict[str, str]], form: ReplyForm, sample: int) -> Request:
        setup = self._setup
        schema = {"name": "grade", "strict": True, "schema": form.schema()}
        request = {
            "model": setup.model,
            "messages": messages,
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_tokens": setup.max_tokens,
            "temperature": _SAMPLING_TEMPERATURE if setup.samples > 1 else 0,
            "seed": setup.seed + sample,
            "store": False,
        }
        if setup.wants_confidence and setup.samples == 1:
            request["logprobs"] = True
        return request

    def uncalibrated(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[Prediction | NoScore]:
        """Return the results for answers that are not blank, with the model's own confidence."""
        form, samples = ReplyForm(question), self._setup.samples
        prompts = self.prompts(question, answers)
        requests = [
            self._request(prompt.messages, form, sample)
            for prompt in prompts
            for sample in range(samples)
        ]
        replies = self._asker.ask(requests, form)
        for reply in replies:
            if isinstance(reply, Reply):
                self._refused_parameters.update(reply.refused_parameters)
        results = (_voted(replies[at : at + samples]) for at in range(0, len(replies), samples))
        return [
            result
            if isinstance(result, NoScore)
            else with_original_quotes(result, prompt.answer, prompt.examples, question)
            for prompt, result in zip(prompts, results, strict=True)
        ]

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction | NoScore]:
        lowest = question.scale.lowest if question.scale else 0.0
        calibration = self._setup.calibration
        asked = iter(self.uncalibrated(question, [a for a in answers if a.text.strip()]))
        graded = self._setup.graded.get(question.question_id, ())
        orders = InstructionDetector(question, [example.text for example in graded])
        results: list[Prediction | NoScore] = []
        for answer in answers:
            if not answer.text.strip():
                results.append(Prediction(lowest, lowest, 1.0 if calibration else None))
            elif isinstance(result := next(asked), NoScore):
                results.append(result)
            elif result.score > lowest and orders.finds_any(answer.text):
                results.append(replace(GIVES_ORDERS, withheld=result))
            else:
                results.append(_calibrated(result, calibration))
        return results


def _is_part_of(text: str, whole: str) -> bool:
    """Return whether deleting characters from `whole` can give `text`, apart from spaces."""
    letters = "".join(text.split())
    return LCSseq.similarity(letters, whole) == len(letters)


def _voted(samples: Sequence[Reply | NoScore]) -> Prediction | NoScore:
    """Return the commonest score, with the reasons of the first reply that gave it.

    Of equally common scores, it is the nearest to the mean. Over half of the samples must give one.
    """
    replies = [sample for sample in samples if isinstance(sample, Reply)]
    if 2 * len(replies) <= len(samples):
        return next(sample for sample in samples if isinstance(sample, NoScore))
    mean = fmean(reply.score for reply in replies)
    votes = Counter(reply.score for reply in replies)
    chosen = min(replies, key=lambda reply: (-votes[reply.score], abs(reply.score - mean)))
    # Laplace's rule, so that three votes out of three do not read as certainty.
    share = (votes[chosen.score] + 1) / (len(samples) + 2)
    return Prediction(
        chosen.score,
        mean,
        share if len(samples) > 1 else chosen.probability,
        item_scores=chosen.item_scores,
        rationale=chosen.rationale,
        quotes=chosen.quotes,
    )


def _calibrated(prediction: Prediction, calibration: Calibration | None) -> Prediction:
    if calibration is None or (stated := prediction.confidence) is None:
        return replace(prediction, confidence=None)
    return replace(prediction, confidence=calibration.applied((stated, 1 - stated), 0)[0])
