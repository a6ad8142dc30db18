"""Whether an answer states an idea, contradicts it or leaves it out, and in which words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import softmax

from sag_core.graders.reference.clauses import Range, clauses, word_count
from sag_core.graders.reference.comparing import IdeaComparison
from sag_core.graders.reference.features import idea_features, verdict_features
from sag_core.graders.reference.prior import Features, Prior, Probe
from sag_core.graders.reference.vectors import Vector
from sag_core.graders.reference.words import SAME_WORD, WordMatch, match_words
from sag_core.records import Finding, Question, Span
from sag_core.rubric import DEFAULT_MATCHER, Cue, find_cues, get_matcher
from sag_core.rubric.reading import Readings
from sag_core.text import split_text

_LIKELY = 0.5
_RELATED_WORD = 0.4
_MOST_WORDS_IN_A_SPAN = 12
"""Of a longer clause, only the stretch with the idea's words is shown."""
_SHARE_OF_THE_BEST_CLAUSE = 0.5


@dataclass(frozen=True)
class Judged:
    """One idea's finding, and the features that it rests on."""

    finding: Finding
    features: Features
    share: float
    """What the closest wording earns, as a share of the idea's points."""


def judge_ideas(
    question: Question,
    text: str,
    ideas: Sequence[IdeaComparison],
    verdicts: Mapping[tuple[str, ...], Vector],
    probe: Probe | None,
    prior: Prior,
) -> list[Judged]:
    """Each idea's finding. A keyphrase that the question's matcher credits counts as found."""
    cues = _credited_cues(question, text) if any(compared.wording.row for compared in ideas) else []
    return [
        _judge(
            question,
            text,
            compared,
            verdict_features(verdicts.get(compared.pair or ()), probe),
            cues,
            prior,
        )
        for compared in ideas
    ]


def _judge(
    question: Question,
    text: str,
    compared: IdeaComparison,
    verdict: Features,
    cues: Sequence[Cue],
    prior: Prior,
) -> Judged:
    idea, wording = compared.idea, compared.wording
    words = match_words(
        wording.text, _only(text, compared.ranges), question.prompt, question.language
    )
    features = idea_features(compared, words, verdict)
    weights = prior.weights(features)
    found, contradicted, _ = softmax([weights.found(features), weights.contradicted(features), 0])
    credited = [(worded, cue) for worded in idea.wordings for cue in cues if cue.row == worded.row]
    status: Literal["found", "contradicted", "missing"] = "missing"
    ranges: Sequence[Range] = ()
    if contradicted >= _LIKELY and not credited:
        status, ranges = "contradicted", _stated_in(question, text, compared, words)
    elif credited:
        wording, cue = max(credited, key=lambda pair: (pair[0].points, pair[0] == compared.wording))
        status, ranges, found = "found", [(cue.start, cue.end)], max(found, cue.similarity)
        features = {**features, "new_recall": max(words.new_recall, cue.similarity)}
    elif _is_excluded(question, text, compared):
        found, features = 0.0, dict.fromkeys(features, 0.0)
    elif found >= _LIKELY:
        status, ranges = "found", _stated_in(question, text, compared, words)
    finding = Finding(idea.item, idea.text, status, round(float(found), 3), idea.points)
    if status == "found":
        finding = replace(finding, idea=wording.text, points=wording.points)
    raises_score = (status == "found") == (finding.points >= 0)
    spans = (
        Span(*span_range, "positive" if raises_score else "negative", idea.item)
        for span_range in ranges
    )
    share = max(0.0, wording.points / idea.points) if idea.points > 0 else 1.0
    return Judged(replace(finding, spans=tuple(spans)), features, share)


def _only(text: str, ranges: Sequence[Range]) -> str:
    """The text up to the last range, with all else blanked, so that offsets stay the same."""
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
    """Whether the answer has a phrase that the wording's row excludes."""
    row = compared.wording.row
    if not row or not row.exclude:
        return False
    return bool(Readings(split_text(text, question.language)).excluded_words(row, False))


def _stated_in(
    question: Question, text: str, compared: IdeaComparison, words: WordMatch
) -> list[Range]:
    """The clauses of the compared passage that have the most of the idea's words."""
    parts = clauses(_only(text, compared.ranges), question.language)
    related = [(at, likeness) for at, likeness in words.likeness if likeness >= _RELATED_WORD]
    inside = [[w for w in related if start <= w[0][0] < end] for start, end in parts]
    weights = [sum(likeness**2 for _, likeness in listed) for listed in inside]
    least = _SHARE_OF_THE_BEST_CLAUSE * max(weights, default=0)
    ranges = []
    for (start, end), listed, weight in zip(parts, inside, weights, strict=True):
        same = [at for at, likeness in listed if likeness >= SAME_WORD]
        is_long = word_count(text[start:end]) > _MOST_WORDS_IN_A_SPAN
        if weight >= least:
            # A shorter stretch could leave out the "not" that the finding rests on.
            is_cut = is_long and len(same) > 1 and not words.has_negation
            ranges.append((same[0][0], same[-1][1]) if is_cut else (start, end))
    return ranges
