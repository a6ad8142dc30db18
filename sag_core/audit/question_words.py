"""The words of one question's answers, among which shortcuts are looked for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from sag_core.audit.neighbours import Tokens, tokens_of
from sag_core.common.sampling import stratified_order
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import marked_words
from sag_core.graders.ngrams import stems
from sag_core.records import Answer
from sag_core.rubric import cue_rubric
from sag_core.store.results.runs import Graded
from sag_core.text import split_text

_MOST_ANSWERS_READ = 2500
_MARKED_SHARE = 0.25


class QuestionWords:
    """The words of one question's answers, and which of them the rubric or annotators mark."""

    def __init__(
        self, explainer: Explainer, answers: Sequence[Answer], tested: Sequence[Graded]
    ) -> None:
        self._explainer, self.tested = explainer, tested
        self.question = explainer.questions[tested[0].answer.question_id]
        known = {graded.answer.key for graded in tested}
        others = [a for a in answers if a.key not in known and a.score is not None]
        self._others = stratified_order(others, "shortcuts")[:_MOST_ANSWERS_READ]
        self.spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self.lemmas: dict[str, frozenset[str]] = {}
        self.tokens: list[Tokens] = []
        for answer in [*self._others, *(graded.answer for graded in tested)]:
            passage = split_text(answer.text, self.question.language)
            words = [passage.words[index] for index in passage.unpunctuated]
            self.lemmas[answer.answer_id] = frozenset(word.lemma for word in words)
            self.tokens.append(tokens_of(passage))
            for word in words:
                self.spellings[word.lemma][word.text] += 1

    def scores(self) -> dict[str, float]:
        """Return scores by answer id: the grader's for a test answer, and else people's."""
        trained_on = {answer.answer_id: answer.score or 0.0 for answer in self._others}
        return trained_on | {g.answer.answer_id: g.prediction.value for g in self.tested}

    def errors(self) -> dict[str, float]:
        """Return the grader's score less people's for each test answer, by answer id."""
        return {
            g.answer.answer_id: g.prediction.score - g.answer.score
            for g in self.tested
            if g.answer.score is not None
        }

    @property
    def has_marks(self) -> bool:
        return bool(cue_rubric(self.question) or self._marked)

    def is_marked(self, lemma: str) -> bool:
        """Return whether the rubric or a reference has the word, or annotators often mark it."""
        return lemma in self._marked or self._stems(lemma) <= self._stated_stems

    def _stems(self, text: str) -> frozenset[str]:
        return frozenset(stems(self.question, Answer(self.question.question_id, "", text)))

    @cached_property
    def _stated_stems(self) -> frozenset[str]:
        keyphrases = [row.keyphrase for row in self.question.rubric.rows]
        return self._stems("\n".join([*self.question.references, *keyphrases]))

    @cached_property
    def _marked(self) -> frozenset[str]:
        gold = self._explainer.gold()
        seen, marked = Counter[str](), Counter[str]()
        for case in gold.cases:
            if case.answer.question_id == self.question.question_id:
                words = case.passage.words
                for annotation in gold.of(case):
                    seen.update({word.lemma for word in words})
                    marked.update({words[i].lemma for i in marked_words(case.passage, annotation)})
        return frozenset(w for w, count in marked.items() if count >= _MARKED_SHARE * seen[w])
