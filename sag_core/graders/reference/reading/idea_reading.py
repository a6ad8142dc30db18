"""What one answer's words say for and against one idea, before any mark is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import cbrt
from typing import ClassVar

import scipy

from sag_core.graders.reference.clauses import Range, word_count
from sag_core.graders.reference.models import models_for
from sag_core.graders.reference.prior import Features, Prior, Probe
from sag_core.graders.reference.reading.comparing import Comparison, IdeaComparison
from sag_core.graders.reference.reading.competition import Claim, share_out
from sag_core.graders.reference.reading.denial import IdeaDenial, find_denials
from sag_core.graders.reference.reading.features import idea_features, verdict_features
from sag_core.graders.reference.reading.stating_words import stating_words
from sag_core.graders.reference.reading.words import align_words, match_words
from sag_core.graders.reference.vectors import Vector, packed
from sag_core.records import Question
from sag_core.rubric import DEFAULT_MATCHER, Cue, find_cues, get_matcher
from sag_core.rubric.reading import Readings
from sag_core.text import split_text

LIKELY = 0.5
_CHANCE_OF_A_CUE = 0.95
"""The least chance that an idea is stated where the question's matcher credits its keyphrase."""
_FEW_WORDS = 7
"""Of a longer cue, only the words that state the idea are shown."""
_OVERRULES_A_CUE = 0.8
"""The chance from which a denial of those very words counts all the same."""


@dataclass(frozen=True)
class IdeaReading:
    """What an answer holds of one idea."""

    BEST_MATCH: ClassVar = 9

    chance: float = 0.0
    """The chance that it states the idea."""
    wording: int = 0
    """The position, among the idea's wordings, of the one that it comes closest to."""
    stating: Range = (0, 0)
    """The words that come closest to stating the idea."""
    denied: float = 0.0
    """The chance that it denies the idea."""
    denying_ranges: tuple[Range, ...] = ()
    is_excluded: bool = False
    """Whether it has a phrase that the idea's row excludes, and no match beside it."""
    attention: str = ""
    """How much each of its phrases bears on the idea, for `unpacked`."""
    words: tuple[int, ...] = ()
    """For each content word of that wording, how well it is matched, up to `BEST_MATCH`."""


@dataclass(frozen=True)
class Judged:
    """One idea's reading, and the features that it rests on."""

    reading: IdeaReading
    features: Features
    """Those of the idea alone, from which the answer's quality is worked out."""
    alone: float
    """The chance that the idea is stated, if no other idea wanted the same words."""
    signs: Features
    """The features of `Prior.stated`."""
    share: float
    """What the closest wording earns, as a share of the idea's points."""


def judge_ideas(
    question: Question,
    comparison: Comparison,
    ideas: Sequence[IdeaComparison],
    verdicts: Mapping[tuple[str, ...], Vector],
    probe: Probe | None,
    prior: Prior,
) -> list[Judged]:
    """Return the reading of each of these ideas, which compete for the answer's words."""
    if not ideas:
        return []
    has_rows = any(compared.wording.row for compared in ideas)
    cues = _credited_cues(question, comparison.text) if has_rows else []
    alignments = align_words([c.wording.text for c in ideas], comparison.text, question)
    claims = share_out(comparison, ideas, alignments)
    denials = find_denials(question, comparison, ideas, verdicts, models_for(question).entailment)
    return [
        _judge(
            question,
            comparison,
            compared,
            verdict_features(verdicts.get(compared.pair or ()), probe),
            cues,
            claim,
            denial,
            prior,
        )
        for compared, claim, denial in zip(ideas, claims, denials, strict=True)
    ]


def _judge(
    question: Question,
    comparison: Comparison,
    compared: IdeaComparison,
    verdict: Features,
    cues: Sequence[Cue],
    claim: Claim,
    denial: IdeaDenial,
    prior: Prior,
) -> Judged:
    text, idea, wording = comparison.text, compared.idea, compared.wording
    words = match_words(
        wording.text, _only(text, compared.ranges), question.prompt, question.language
    )
    features = idea_features(compared, words, verdict)
    alone, denied = (
        float(scipy.special.expit(prior.weights(features).found(features))),
        denial.chance,
    )
    # A geometric mean of the whole passage, the phrase's meaning and its words: each is needed.
    signs = {"support": cbrt(alone * float(claim.support.max()) ** 2)}
    chance = scipy.special.expit(prior.stated.of(question.language)(signs))
    # The quality's weights were fitted on English chances, which are lower than the others.
    features["chance"] = float(scipy.special.expit(prior.stated.english(signs)))
    start, end = stating_words(text, wording.text, comparison.phrases, claim)
    credited = [(worded, cue) for worded in idea.wordings for cue in cues if cue.row == worded.row]
    is_excluded = not credited and _is_excluded(question, text, compared)
    if credited:
        wording, cue = max(
            credited,
            key=lambda pair: (pair[0].points, pair[1].similarity, pair[0] == compared.wording),
        )
        is_long = cue.similarity < 1 and word_count(text[cue.start : cue.end]) > _FEW_WORDS
        is_within = is_long and cue.start <= start and end <= cue.end
        start, end = (start, end) if is_within else (cue.start, cue.end)
        alone, chance = max(alone, cue.similarity), max(chance, _CHANCE_OF_A_CUE)
        is_about_the_cue = any(
            first < cue.end and cue.start < last for first, last in denial.ranges
        )
        denied *= denied >= _OVERRULES_A_CUE and is_about_the_cue
        features["new_recall"] = max(words.new_recall, cue.similarity)
        features["chance"] = max(features["chance"], _CHANCE_OF_A_CUE)
    if is_excluded:
        alone, chance, features = 0.0, 0.0, dict.fromkeys(features, 0.0)
    reading = IdeaReading(
        round(float(chance), 4),
        idea.wordings.index(wording),
        (start, end),
        round(float(denied), 3),
        denial.ranges if denied >= LIKELY else (),
        is_excluded,
        packed(claim.attention),
        tuple(
            round(IdeaReading.BEST_MATCH * best)
            for best in claim.alignment.similarity.max(0, initial=0).tolist()
        ),
    )
    share = max(0.0, wording.points / idea.points) if idea.points > 0 else 1.0
    return Judged(reading, features, alone * (1 - denied), signs, share)


def _only(text: str, ranges: Sequence[Range]) -> str:
    """Return the text up to the last range, with all else blanked, so that offsets stay."""
    kept = ""
    for start, end in ranges:
        kept = kept.ljust(start) + text[start:end]
    return kept


def _credited_cues(question: Question, text: str) -> list[Cue]:
    matcher = get_matcher(question.matcher or DEFAULT_MATCHER, question.language)
    passage, threshold = split_text(text, question.language), question.threshold
    cues = find_cues(passage, question.rubric, matcher, threshold or matcher.credit_threshold)
    return [cue for cue in cues if not cue.lacks_number]


def _is_excluded(question: Question, text: str, compared: IdeaComparison) -> bool:
    """Return whether the answer has a phrase that the wording's row excludes."""
    row = compared.wording.row
    if not row or not row.exclude:
        return False
    return bool(Readings(split_text(text, question.language)).excluded_words(row, False))
