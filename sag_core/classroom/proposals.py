"""What a grader proposes for answers that nobody has scored."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.classroom.exact_matches import DOUBTED_COPY, UNJUDGED_CODE, ExactMatches
from sag_core.classroom.new_questions import question_version, run_for_class
from sag_core.classroom.screening import AnswerScreener, Reason
from sag_core.classroom.screening.batches import Batch, screening
from sag_core.classroom.screening.peers import PeerSample, sample_peers
from sag_core.errors import DownloadError, NoScoreError
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import GraderMethod, highlighter_of
from sag_core.graders.base import Grader
from sag_core.graders.external.llm.other_class import grading_class
from sag_core.graders.rule import RuleGrader
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, AnswerKey, NoScore, Prediction, Question
from sag_core.rubric import DEFAULT_MATCHER, Matcher, get_matcher, negation_caveat
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, load_answers
from sag_core.store.grading.reviews import load_proposals, save_proposals
from sag_core.store.results.runs import Run, load_graded, load_tested
from sag_core.training.attaching import PREDICTIONS
from sag_core.training.grading import (
    check_callable,
    grade,
    load_grader,
    load_stored_grader,
    models_of,
    run_question,
)

DOUBTFUL = 0.25
"""The most confidence that an answer gets if it is unlike those that calibrated it."""
_MOST_HIGHLIGHTED = 300
_AT_ONCE = 8
ANSWERS_IN_A_BATCH = 2048
"""Few enough for their words to stay cached between grading and screening."""


@dataclass(frozen=True)
class Proposal:
    """What a grader makes of an ungraded answer, and whether a person has to score it."""

    prediction: Prediction | None
    """None where there is no grader yet, or it gave no score."""
    reason: Reason = ""
    """Why a person has to give this score."""
    highlights: Explanation | None = None
    question_version: str = ""
    """For a question that is new to the run, a hash of the question that it was made for."""
    is_pending: bool = False
    """Whether the teacher has yet to accept it."""
    caveat: str = ""
    """A sentence on why a person has to give this score, if the cause lies with the grader."""
    no_score: NoScore | None = None
    """Why the grader gave no score, if it was asked and gave none."""
    is_exact: bool = False
    """Whether the score follows from being the same text as a model answer or a marked one."""
    opinion: Prediction | None = None
    """What the run said of the answer, where the proposal starts from a run."""

    @property
    def uncorrected(self) -> "Proposal":
        """The proposal as its run made it, before any mark or exact match had a say."""
        return replace(self, prediction=self.opinion, is_exact=False) if self.opinion else self

    @property
    def needs_person(self) -> bool:
        return bool(self.reason or self.caveat)

    @property
    def proposed(self) -> float | None:
        """The score that the teacher can accept unread. None if the answer needs a person."""
        return self.prediction.score if self.prediction and not self.needs_person else None

    @property
    def score(self) -> float | None:
        """The score that is final until a person gives one. None while it is only proposed."""
        return None if self.is_pending else self.proposed

    @property
    def certainty(self) -> float:
        """Its place in the review queue: the confidence, or −1 if it needs a person."""
        if self.needs_person:
            return -1.0
        return (self.prediction and self.prediction.confidence) or 0.0


def as_pending(
    proposals: Mapping[AnswerKey, Proposal], question: Question, *, by_cues: bool
) -> dict[AnswerKey, Proposal]:
    """The proposals as ones that the teacher has yet to accept.

    If they add up the rubric's cues in a language whose negations are not understood, each that
    gives points needs a person.
    """
    caveat = negation_caveat(question.language) if by_cues else ""
    lowest = question.scale.lowest if question.scale else 0.0
    return {
        key: replace(
            proposal,
            is_pending=True,
            caveat=proposal.caveat if proposal.proposed in (None, lowest) else caveat,
        )
        for key, proposal in proposals.items()
    }


def with_exact_matches(
    proposals: Mapping[AnswerKey, Proposal],
    question: Question,
    answers: Sequence[Answer],
    *,
    trusts_code: bool,
    earlier: Sequence[Answer] = (),
) -> dict[AnswerKey, Proposal]:
    """Return the proposals, with copies of a model answer and with code compared exactly.

    Code that matches nothing goes to a person, unless the grader can read it (`trusts_code`).
    Accepted scores stay as they are.
    """
    matches, compared = ExactMatches(question, answers, earlier), dict(proposals)
    for answer in answers:
        if not (proposal := proposals.get(answer.key)) or proposal.score is not None:
            continue
        score = matches.score(answer.text) if answer.score is None else None
        is_code = matches.is_code(answer.text)
        if score is not None and question.scale and (is_code or score != proposal.proposed):
            chances = tuple(float(level == score) for level in question.scale.levels)
            prediction = Prediction(score, score, 1.0, chances)
            compared[answer.key] = Proposal(
                prediction, is_pending=True, is_exact=True, opinion=proposal.opinion
            )
        elif is_code and not trusts_code and proposal.prediction:
            compared[answer.key] = Proposal(None, proposal.reason, caveat=UNJUDGED_CODE)
    return compared


def reads_code(run: Run | None, question: Question) -> bool:
    """Return whether the run, or else the rubric's rule, tells one operator from another.

    An LLM does, and so do keyphrases that are matched as they are written. An attached file may
    hold anyone's scores, so there it is left to the marks to show.
    """
    if not run:
        return question.matcher == "regexp"
    return bool(run.record.call_cost) or run.record.settings.grader in ("regexp-rule", PREDICTIONS)


def _with_code_caveat(
    proposal: Proposal, text: str, matches: ExactMatches, run: Run, question: Question
) -> Proposal:
    """Return a run's proposal, with a caveat if an exact comparison does not bear it out."""
    if not proposal.prediction or not question.scale:
        return proposal
    if matches.is_copy(text):
        is_full = proposal.prediction.score == question.scale.highest
        return proposal if is_full else replace(proposal, caveat=DOUBTED_COPY)
    is_unjudged = matches.is_code(text) and not reads_code(run, question)
    return replace(proposal, caveat=UNJUDGED_CODE) if is_unjudged else proposal


def propose(
    run: Run,
    answers: Sequence[Answer],
    progress: Progress = SILENT,
    peers: Sequence[Answer] = (),
    *,
    all_cores: bool = False,
) -> list[Proposal]:
    """The run's proposal for each answer, screened against its data set and any `peers`.

    With `all_cores`, many answers are screened by other processes while this one grades them.
    """
    check_callable(run, len(answers))
    # A question at a time, or a file with a row a student would load each model again and again.
    positions = defaultdict(list)
    for position, answer in enumerate(answers):
        positions[answer.question_id].append(position)
    samples = _peer_samples(run, list(positions), peers)
    parts = [
        (name, indices[start : start + ANSWERS_IN_A_BATCH])
        for name, indices in positions.items()
        for start in range(0, len(indices), ANSWERS_IN_A_BATCH)
    ]
    batches = [
        Batch(run_question(run, name), samples[name], tuple(answers[at].text for at in part))
        for name, part in parts
    ]
    proposals: dict[int, Proposal] = {}
    with screening(batches, in_workers=all_cores) as reasons:
        for _, part in parts:
            done = len(proposals)
            stretch = progress.part(done / len(answers), (done + len(part)) / len(answers))
            predictions = grade(run, [answers[position] for position in part], stretch)
            proposals.update(zip(part, map(screened, predictions, next(reasons)), strict=True))
    for name, places in positions.items():
        question = run_question(run, name)
        matches = ExactMatches(question, [answers[at] for at in places])
        for at in places:
            proposals[at] = _with_code_caveat(
                proposals[at], answers[at].text, matches, run, question
            )
    return [proposals[position] for position in range(len(answers))]


def _peer_samples(run: Run, names: Sequence[str], peers: Sequence[Answer]) -> dict[str, PeerSample]:
    known = defaultdict(list)
    for answer in (*load_answers(run.dataset, names), *peers):
        known[answer.question_id].append(answer)
    return {name: sample_peers(run_question(run, name), known[name]) for name in names}


def screened(prediction: Prediction | NoScore, reason: Reason) -> Proposal:
    """The proposal, with its confidence lowered if screening found the answer unusual."""
    if isinstance(prediction, NoScore):
        return Proposal(None, reason or "no score", no_score=prediction)
    if reason and prediction.confidence is not None:
        prediction = replace(
            prediction, confidence=min(prediction.confidence, DOUBTFUL), probabilities=()
        )
    return Proposal(prediction, reason, caveat=prediction.caveat)


@lru_cache(maxsize=32)
def _reasons(question: Question, texts: tuple[str, ...]) -> list[Reason]:
    answers = [Answer(question.question_id, str(n), text) for n, text in enumerate(texts)]
    screener = AnswerScreener(question, answers)
    return [screener.reason(answer) for answer in answers]


@lru_cache(maxsize=32)
def _by_rule(question: Question, texts: tuple[str, ...]) -> list[Proposal]:
    answers = [Answer(question.question_id, str(n), text) for n, text in enumerate(texts)]
    rule = RuleGrader(question.matcher or DEFAULT_MATCHER, question.threshold)
    predictions = rule.predict(question, answers) if question.rubric else [None] * len(answers)
    return list(map(Proposal, predictions, _reasons(question, texts)))


def screening_only(question: Question, answers: Sequence[Answer]) -> dict[AnswerKey, Proposal]:
    """For each answer a proposal with no score, which says only whether it needs a person."""
    reasons = _reasons(question, tuple(answer.text for answer in answers))
    return {a.key: Proposal(None, reason) for a, reason in zip(answers, reasons, strict=True)}


def matcher_of(question: Question, *, download: bool) -> Matcher | None:
    """Return the matcher of the question's rubric. No other ever stands in for it.

    A page must open at once, so it does not `download`, and gets None while the model is missing.
    """
    try:
        return get_matcher(
            question.matcher or DEFAULT_MATCHER, question.language, download=download
        )
    except DownloadError:
        if download:
            raise
        return None


def lacks_matcher(question: Question) -> bool:
    """Return whether the question has a rubric whose matcher's model is not downloaded yet."""
    return bool(question.rubric) and not matcher_of(question, download=False)


def rule_proposals(question: Question, answers: Sequence[Answer]) -> dict[AnswerKey, Proposal]:
    """Each answer's screening and, if the question has a rubric, its score under the question's
    matcher and threshold."""
    found = _by_rule(question, tuple(answer.text for answer in answers))
    return dict(zip((answer.key for answer in answers), found, strict=True))


def stored_proposals(dataset: Dataset, run: Run, question_id: str) -> dict[AnswerKey, Proposal]:
    """The proposals that the run has made for a question's answers."""
    stored = load_proposals(dataset, run, question_id)
    proposals = {key: from_json(Proposal, content) for key, content in stored.items()}
    version = question_version(dataset, run, question_id)
    return {
        key: proposal for key, proposal in proposals.items() if proposal.question_version == version
    }


def held_out_proposals(
    dataset: Dataset, run: Run, question_id: str, answers: Sequence[Answer]
) -> dict[AnswerKey, Proposal]:
    """Return what the run predicted for those of the answers that are marked, in its own test."""
    marked = {answer.key for answer in answers if answer.score is not None}
    if run.dataset.id != dataset.id or not marked:
        return {}
    return {
        graded.answer.key: Proposal(graded.prediction, is_pending=True)
        for graded in load_graded(run, [question_id])
        if graded.answer.key in marked
    }


def _paid_for(
    dataset: Dataset, run: Run, question_id: str, stored: Collection[AnswerKey]
) -> dict[AnswerKey, Prediction | NoScore]:
    """Return what an expensive run's own test said of answers that have no `stored` proposal.

    These take no second call.
    """
    if run.dataset.id != dataset.id or not run.record.call_cost:
        return {}
    tested = load_tested(run, [question_id])
    return {one.answer.key: one.prediction for one in tested if one.answer.key not in stored}


def without_imported_score(answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers that are graded here: with no score, or with a mark given here."""
    return [answer for answer in answers if answer.score is None or answer.is_reviewed]


def unproposed(answers: Sequence[Answer], proposals: Mapping[AnswerKey, Proposal]) -> list[Answer]:
    """The answers that have neither a score nor a proposal."""
    return [answer for answer in answers if answer.score is None and answer.key not in proposals]


def failed(answers: Sequence[Answer], proposals: Mapping[AnswerKey, Proposal]) -> list[Answer]:
    """Return the unscored answers for which a run was asked, and gave no score.

    `proposals` are the run's `stored_proposals`.
    """
    asked = (answer for answer in answers if answer.score is None and answer.key in proposals)
    return [answer for answer in asked if not proposals[answer.key].prediction]


def _to_ask_for(
    run: Run, question_id: str, answers: Sequence[Answer], stored: Mapping[AnswerKey, Proposal]
) -> list[Answer]:
    """Return the answers that lack a proposal, and those for which asking again may bring one."""
    is_looked_up = question_id in run.record.proposes_for
    return unproposed(answers, stored) + ([] if is_looked_up else failed(answers, stored))


def proposal_calls(dataset: Dataset, run: Run, question_ids: Sequence[str]) -> int:
    """How many calls `store_proposals` makes for these questions, if the grader is expensive."""
    if not run.record.call_cost:
        return 0
    calls = 0
    for name in question_ids:
        stored = stored_proposals(dataset, run, name)
        known = _paid_for(dataset, run, name, stored)
        wanted = _to_ask_for(run, name, load_answers(dataset, [name]), stored)
        calls += sum(answer.key not in known for answer in wanted)
    return calls


def store_proposals(dataset: Dataset, run: Run, question_id: str, progress: Progress) -> None:
    """Make and store the run's proposals for the answers that lack one, or that it failed on."""
    answers = load_answers(dataset, [question_id])
    stored = stored_proposals(dataset, run, question_id)
    if not (new := _to_ask_for(run, question_id, answers, stored)):
        return
    if run.dataset.id != dataset.id and not run.record.call_cost:
        # It never saw these marks, so they show how well it does.
        new += [a for a in answers if a.is_reviewed and a.key not in stored]
    if question_id in run.record.proposes_for:
        outputs = load_stored_grader(run, 0).predict(run_question(run, question_id), new)
        known = dict(zip((answer.key for answer in new), outputs, strict=True))
    else:
        known = _paid_for(dataset, run, question_id, stored)
    found = {}
    if looked_up := [answer for answer in new if answer.key in known]:
        screener = AnswerScreener(run_question(run, question_id), answers)
        found = {a.key: screened(known[a.key], screener.reason(a)) for a in looked_up}
    if asked := [answer for answer in new if answer.key not in known]:
        version = question_version(dataset, run, question_id)
        with grading_class(dataset, answers):
            made = propose(run_for_class(dataset, run, question_id), asked, progress, peers=answers)
        for answer, proposal in zip(asked, made, strict=True):
            found[answer.key] = replace(proposal, question_version=version)
    save_proposals(dataset, run, {key: to_json(proposal) for key, proposal in found.items()})


def store_highlights(dataset: Dataset, run: Run, question_id: str, progress: Progress) -> None:
    """Add the grader's word weights to its proposals, in the order of the review queue.

    In a cross-validated run, they are the first fold's. An expensive grader's proposals get none.
    """
    if not run.record.scores_new_text or not (method := highlighter_of(run)):
        return
    proposals = stored_proposals(dataset, run, question_id)
    run = run_for_class(dataset, run, question_id)
    question = run_question(run, question_id)
    proposals = {key: proposal for key, proposal in proposals.items() if proposal.prediction}
    answers = [answer for answer in load_answers(dataset, [question_id]) if answer.key in proposals]
    answers = sorted(answers, key=lambda answer: proposals[answer.key].certainty)[
        :_MOST_HIGHLIGHTED
    ]
    answers = [answer for answer in answers if not proposals[answer.key].highlights]
    model = models_of(run, question_id)[0]
    for start in range(0, len(answers), _AT_ONCE):
        progress.step(start / len(answers), f"{start:,} of {len(answers):,} answers")
        part = answers[start : start + _AT_ONCE]
        found = _highlights(method, load_grader(run, model), [Case(question, a) for a in part])
        contents = {
            answer.key: to_json(replace(proposals[answer.key], highlights=highlights))
            for answer, highlights in zip(part, found, strict=True)
        }
        save_proposals(dataset, run, contents)


def _highlights(
    method: GraderMethod, grader: Grader, cases: Sequence[Case]
) -> Sequence[Explanation | None]:
    """Return each case's word weights, or None where the grader fails. They decide no score."""
    with suppress(NoScoreError):
        return method.function(grader, cases)
    if len(cases) == 1:
        return [None]
    return [_highlights(method, grader, [case])[0] for case in cases]
