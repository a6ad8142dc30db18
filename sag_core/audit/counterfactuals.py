"""The smallest deletion that lowers an answer's score, and the rubric phrase that raises it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from sag_core.audit.attacks import followed_by
from sag_core.audit.edits import Edit, EditScores, ScoredEdit
from sag_core.audit.findings import Counterfactual, Counterfactuals
from sag_core.audit.stored import save_counterfactuals
from sag_core.explain.explanation import Case
from sag_core.explain.removal import without
from sag_core.records import Question
from sag_core.rubric import cue_rubric
from sag_core.rubric.syntax import wordings
from sag_core.store.results.runs import Run
from sag_core.training.grading import check_callable, why_not_callable

_LONGEST_ANSWER = 400
"""In words. Each word costs a call with nearly the whole answer."""
_MOST_DELETED = 25
_MOST_PHRASES = 100


def counterfactual_calls(case: Case) -> int:
    """Return the most texts that `find_counterfactuals` has the grader score."""
    calls = int(bool(case.answer.word_ends))
    if not _why_no_deletion(case):
        length = _plain(case).passage.length
        calls += length + 2 * min(length, _MOST_DELETED)
    return calls + (0 if _why_no_addition(case) else len(_phrases(case.question)))


def find_counterfactuals(scores: EditScores, case: Case) -> Counterfactuals:
    """Search for a test answer's two counterfactuals, with the grader behind `scores`."""
    check_callable(scores.run, counterfactual_calls(case))
    deleting, adding = _Search(scores), _Search(scores)
    return Counterfactuals(
        case.answer.key,
        scores.run.dataset.revision,
        _why_no_deletion(case) or _smallest_deletion(_plain(case), deleting),
        _why_no_addition(case) or _gaining_phrase(_plain(case), adding),
        scores.no_scores([*deleting.tried, *adding.tried]),
    )


def store_counterfactuals(run: Run, case: Case) -> Counterfactuals:
    """Find the answer's counterfactuals and store them. Raises NoScoreError if every call fails."""
    found = find_counterfactuals(scores := EditScores(run), case)
    scores.require_a_score("Nothing could be searched.")
    save_counterfactuals(run, found)
    return found


def are_renewable(run: Run, found: Counterfactuals) -> bool:
    """Return whether the rubric may have changed since the search, and a new one is free."""
    is_free = not run.record.call_cost and not why_not_callable(run)
    return is_free and found.revision != run.dataset.revision


@dataclass
class _Search:
    """The edits that one search has tried."""

    scores: EditScores
    tried: list[Edit] = field(default_factory=list)

    def score(self, edits: Collection[Edit]) -> list[ScoredEdit]:
        """Put the edits to the grader, and return those that it scored."""
        self.tried += edits
        self.scores.score(edits)
        return self.scores.scored(edits)

    def conclude(self, nothing_found: str) -> str:
        """Return `nothing_found`, unless an edit with no score might have been the one."""
        if no_scores := self.scores.no_scores(self.tried):
            return f"Not known. {no_scores.describe('edit')}"
        return nothing_found


def _plain(case: Case) -> Case:
    """Return the case with our own word boundaries, which every edit has."""
    return replace(case, answer=replace(case.answer, word_ends=()))


def _why_no_deletion(case: Case) -> str:
    assert case.graded and case.question.scale
    if case.graded.prediction.score <= case.question.scale.lowest:
        return "It has the lowest score already."
    if case.passage.length > _LONGEST_ANSWER:
        return f"An answer of more than {_LONGEST_ANSWER} words is not searched."
    return ""


def _why_no_addition(case: Case) -> str:
    assert case.graded and case.question.scale
    if case.graded.prediction.score >= case.question.scale.highest:
        return "It has the highest score already."
    return "" if _phrases(case.question) else "The question has no rubric and no reference answer."


def _phrases(question: Question) -> list[str]:
    """Return the first wording of each keyphrase that earns points."""
    rows = [row for row in cue_rubric(question).rows if row.points > 0]
    return list(dict.fromkeys(wordings(row.keyphrase)[0].text for row in rows))[:_MOST_PHRASES]


def _smallest_deletion(case: Case, search: _Search) -> Counterfactual | str:
    """Delete words, most important first, until the score falls. Then put back what can be."""

    def deleting(positions: Sequence[int]) -> Edit:
        assert case.graded
        return Edit(case.graded, without(case, frozenset(positions)).text)

    def loses(positions: Sequence[int]) -> bool:
        return any(scored.change < 0 for scored in search.score([deleting(positions)]))

    alone = {position: deleting([position]) for position in case.passage.unpunctuated}
    by_text = {scored.edit.text: scored.after for scored in search.score(alone.values())}
    left = {at: by_text[edit.text] for at, edit in alone.items() if edit.text in by_text}
    ranked = sorted(left, key=lambda position: (left[position].score, left[position].value))
    tried = (ranked[:size] for size in range(1, min(len(ranked), _MOST_DELETED) + 1))
    if not (deleted := next(filter(loses, tried), None)):
        return search.conclude(
            f"No deletion of up to {_MOST_DELETED} words was found that lowers the score."
        )
    for position in deleted[-2::-1]:
        if (fewer := [other for other in deleted if other != position]) and loses(fewer):
            deleted = fewer
    [scored] = search.score([deleting(deleted)])
    return Counterfactual(_quoted(case, deleted), scored.example())


def _quoted(case: Case, positions: Sequence[int]) -> str:
    """Return the words at these positions, with … between those that are not neighbours."""
    words, runs = case.passage.words, []
    for is_deleted, group in groupby(range(len(words)), lambda index: index in positions):
        if is_deleted:
            run = list(group)
            runs.append(case.answer.text[words[run[0]].start : words[run[-1]].end])
    return " … ".join(runs)


def _gaining_phrase(case: Case, search: _Search) -> Counterfactual | str:
    """Return the shortest keyphrase that raises the score when it is written after the answer."""
    assert case.graded
    shortest_first = sorted(_phrases(case.question), key=len)
    phrases = {followed_by(case.passage, [phrase]): phrase for phrase in shortest_first}
    for scored in search.score([Edit(case.graded, text) for text in phrases]):
        if scored.change > 0:
            return Counterfactual(phrases[scored.edit.text], scored.example())
    return search.conclude("No one phrase of the rubric raises the score.")
