"""The recipe for an LLM grader. Nothing is trained: graded answers are examples and calibration."""

import ipaddress
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from urllib.parse import urlsplit

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.graders import Grader, ModelFolders
from sag_core.graders.external.llm.asking import Connection
from sag_core.graders.external.llm.completion import estimated_tokens
from sag_core.graders.external.llm.examples import Example
from sag_core.graders.external.llm.grader import LlmGrader, LlmSetup
from sag_core.graders.external.llm.prompt import DEFAULT_PROMPT, check_template, instructions
from sag_core.graders.external.llm.reply import ReplyForm, item_values
from sag_core.options import Option
from sag_core.progress import Progress
from sag_core.records import Answer, CallCost, Prediction, Question
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import read_record, write_record
from sag_core.store.datasets import Dataset
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData
from trainers.common.confidence import fit_calibration

_SETUP_FILE = "llm.json"
_FEWEST_TO_CALIBRATE, _USUAL_TO_CALIBRATE, _MOST_TO_CALIBRATE = 10, 15, 50
_SECONDS_A_REQUEST = 4
_ANSWER_TOKENS, _REPLY_TOKENS, _JSON_TOKENS = 60, 120, 12
_SHORTEST_KEY = 8


class LlmTrainer(Trainer):
    """Asks a chat model on an OpenAI-compatible server, and shows it similar graded answers. Needs
    no scores. The key is read from SAG_LLM_KEY."""

    needs_scores = False
    options = frozenset(
        {
            Option(
                "endpoint",
                str,
                "The server's URL, such as http://localhost:11434/v1.",
                is_basic=True,
                is_required=True,
                is_address=True,
                for_visitors=True,
                visitor_choices=lambda: read_config().allowed_endpoints,
            ),
            Option(
                "model",
                str,
                "The model's name on that server.",
                is_basic=True,
                is_required=True,
                for_visitors=True,
                visitor_choices=lambda: read_config().visitor_models,
            ),
            Option(
                "prompt",
                str,
                "The instructions, in which {question}, {references}, {rubric} and {scale} are "
                "filled in.",
                default=DEFAULT_PROMPT,
                is_long=True,
            ),
            Option(
                "examples",
                int,
                "How many of the most similar graded answers a prompt shows.",
                default=4,
                minimum=0,
                maximum=100,
            ),
            Option(
                "samples",
                int,
                "Replies for each answer. Several vote on the score, and give its confidence.",
                default=1,
                minimum=1,
                maximum=25,
            ),
            Option(
                "confidence",
                bool,
                "Calibrate a confidence, with further calls on graded answers.",
                default=True,
                for_visitors=True,
            ),
            Option(
                "parallel",
                int,
                "How many requests are sent at once.",
                default=4,
                minimum=1,
                maximum=64,
            ),
            Option(
                "timeout",
                float,
                "The seconds to wait for a reply.",
                default=120.0,
                is_positive=True,
                maximum=3600,
                step=10,
            ),
            Option(
                "max_tokens",
                int,
                "The limit on a reply's length, with a reasoning model's thinking.",
                default=1000,
                is_positive=True,
                step=500,
            ),
        }
    )

    def uses_drawn_split(self, settings: TrainSettings) -> bool:
        return bool(settings.own_options["examples"] or settings.own_options["confidence"])

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        return None if question.scale else "it has no scores and no max_score"

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        key = read_config().llm_key.get_secret_value().strip()
        for name, value in settings.own_options.items():
            if len(key) >= _SHORTEST_KEY and key in str(value):
                raise SagError(f"The {name} holds the key, and would be stored with the run.")
        check_template(settings.own_options["prompt"])
        return settings

    def call_cost(self, settings: TrainSettings) -> CallCost:
        options = settings.own_options
        url, samples = urlsplit(options["endpoint"]), options["samples"]
        if _is_loopback(url.hostname or ""):
            how = ", on this machine"
        else:
            how = ", unencrypted" if url.scheme == "http" else ""
        each = f" Each call is {samples} requests." if samples > 1 else ""
        return CallCost(
            f"Students' answers go to “{options['model']}” at {url.netloc}{how}, without ids, and "
            f"with the imported names masked.{each} A cached call is not made again. While the "
            "server gives valid replies, invalid ones are asked for again, which at worst doubles "
            "the calls.",
            _SECONDS_A_REQUEST * samples / options["parallel"],
        )

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        tokens = fmean(_tokens_a_request(settings, training_data) for training_data in per_model)
        return Cost(
            1,
            sum(
                len(answer.text.encode())
                for training_data in per_model
                for answer in training_data.train
            ),
            sum(len(_calibration_answers(settings, training_data)) for training_data in per_model),
            round(tokens * settings.own_options["samples"]),
        )

    def prompt_for(
        self, settings: TrainSettings, training_data: TrainingData, dataset: Dataset, answer: Answer
    ) -> str:
        grader = LlmGrader(_setup(settings, training_data), dataset)
        [prompt] = grader.prompts(training_data.questions[answer.question_id], [answer])
        return "\n\n".join(f"[{sent['role']}]\n{sent['content']}" for sent in prompt.messages)

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        setup = _setup(settings, training_data)
        answers = _calibration_answers(settings, training_data)
        grader = LlmGrader(setup, _dataset_of(folders))
        scored = _with_confidence(grader, training_data, answers, progress)
        notes = [
            f"Question {name} gets a score but no points for items, as its rubric's points do not "
            "map onto its scale."
            for name, question in training_data.questions.items()
            if question.rubric and not item_values(question)
        ]
        if scored is None:
            notes.append(
                "There is no confidence, as the server gives no log-probabilities. With 3 or more "
                "samples, it comes from their votes."
            )
        elif len(scored) >= _FEWEST_TO_CALIBRATE:
            setup = replace(setup, calibration=fit_calibration([*scored.values()], [*scored]))
        elif setup.wants_confidence:
            notes.append(
                f"There is no confidence where fewer than {_FEWEST_TO_CALIBRATE} graded answers "
                "outside the test split could be scored to calibrate it."
            )
        write_record(folders.own / _SETUP_FILE, setup)
        source = "votes" if setup.samples > 1 else "log-probabilities"
        return Fit({"confidence": source if setup.calibration else "none"}, tuple(notes))

    def load(self, folders: ModelFolders) -> Grader:
        return LlmGrader(read_record(folders.own / _SETUP_FILE, LlmSetup), _dataset_of(folders))


def _dataset_of(folders: ModelFolders) -> Dataset:
    if folders.dataset is None:
        raise SagError("An LLM can be called only for a run that states the cost of its calls.")
    return folders.dataset


def _setup(settings: TrainSettings, training_data: TrainingData) -> LlmSetup:
    options = settings.own_options
    graded: dict[str, list[Example]] = {}
    for answer in training_data.train:
        if answer.score is not None and options["examples"]:
            graded.setdefault(answer.question_id, []).append(Example(answer.text, answer.score))
    return LlmSetup(
        Connection(options["endpoint"], options["parallel"], options["timeout"]),
        options["model"],
        options["prompt"],
        options["examples"],
        options["samples"],
        options["max_tokens"],
        settings.seed,
        options["confidence"],
        graded,
    )


def _calibration_answers(settings: TrainSettings, training_data: TrainingData) -> list[Answer]:
    """Return the dev answers and, if they are few, training answers. None is its own example."""
    count = min(max(len(training_data.dev), _USUAL_TO_CALIBRATE), _MOST_TO_CALIBRATE)
    answers = [
        answer for answer in (*training_data.dev, *training_data.train) if answer.text.strip()
    ][:count]
    is_useful = settings.own_options["confidence"] and len(answers) >= _FEWEST_TO_CALIBRATE
    return answers if is_useful else []


def _with_confidence(
    grader: LlmGrader, training_data: TrainingData, answers: Sequence[Answer], progress: Progress
) -> dict[Answer, Prediction] | None:
    """Return the predictions with a confidence; None, after few calls, if the server gives none."""
    scored: dict[Answer, Prediction] = {}
    for name, question in training_data.questions.items():
        asked = [answer for answer in answers if answer.question_id == name]
        for part in (asked[:1], asked[1:]):
            progress.step(len(scored) / max(1, len(answers)), "calibrating the confidence")
            results = zip(part, grader.uncalibrated(question, part), strict=True)
            found = {answer: result for answer, result in results if isinstance(result, Prediction)}
            scored |= {answer: one for answer, one in found.items() if one.confidence is not None}
            if found and not scored:
                return None
    return scored


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tokens_a_request(settings: TrainSettings, training_data: TrainingData) -> float:
    options, sample = settings.own_options, training_data.train[:200]
    system = fmean(
        estimated_tokens(instructions(options["prompt"], question, ReplyForm(question)))
        for question in training_data.questions.values()
    )
    answer = fmean(estimated_tokens(graded.text) for graded in sample) if sample else _ANSWER_TOKENS
    texts: int = 1 + min(options["examples"], len(training_data.train))
    return system + texts * (answer + _JSON_TOKENS) + _REPLY_TOKENS


TRAINER = LlmTrainer()
