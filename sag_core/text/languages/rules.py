"""`LanguageRules`: the one interface to a language, with what holds for most of them."""

from collections.abc import Iterable
from functools import cached_property

from sag_core.text.grammar import Break, Denial, Form, Kind, Reply, Scope
from sag_core.text.languages.words import WordRules
from sag_core.text.normalize import normalize_apostrophes
from sag_core.text.passage import Passage, Word

LONGEST_CLAUSE = 100
"""The most words that a negation reaches, so that a text of nothing but negators stays quick."""

_QUOTATION_MARKS = "\"'“”‘’„«»「」\u200b"
_VERBAL = (Kind.BE, Kind.AUXILIARY, Kind.NEGATOR)
_NOMINAL = (Kind.CONTENT, Kind.LABEL)


class LanguageRules(WordRules):
    """How to read one language: its words, stop words, stems, negation and phrases.

    As it stands it serves any language, with ICU's word boundaries, stopwords-iso's stop words and
    Snowball's stems. A table adds word classes and negation. `rules_of` gives the instance.
    """

    marker_follows = False
    """Whether a word such as "to" or "than" stands after its object."""

    # Phrases

    def form(self, passage: Passage, position: int) -> Form:
        """The text, stem and class of a word that is not punctuation."""
        word = passage.words[position]
        text, root = word.lemma, self.stem(word.lemma)
        if self.is_negator(word):
            return Form(text, "not", Kind.NEGATOR)
        if text.lstrip("-±√")[:1].isdigit() or root.isdigit() or self.is_label(passage, position):
            return Form(text, root, Kind.LABEL)
        return Form(text, root, self.kinds.get(text, Kind.OTHER if word.is_stop else Kind.CONTENT))

    def is_label(self, passage: Passage, position: int) -> bool:
        """Whether the word is a letter that names something, as in "bulb B"."""
        word = passage.words[position]
        if len(word.lemma) > 1 or not word.lemma.isascii():
            return False
        if word.lemma not in (self.kinds or self.stop_words):
            return True
        return word.text.isupper() and position > 0 and passage.words[position - 1].is_content

    def is_joiner(self, passage: Passage, position: int) -> bool:
        """Whether the word ties its neighbours into one phrase, as a hyphen or の does."""
        if not 0 < position < len(passage.words) - 1:
            return False
        before, word, after = passage.words[position - 1 : position + 2]
        if word.text in ("-", "/"):
            return before.end == word.start and word.end == after.start
        return word.text in self.table.joiners and before.is_content and after.is_content

    def break_between(
        self, passage: Passage, positions: tuple[int, int], forms: tuple[Form, Form]
    ) -> Break:
        """The boundary between two words of one sentence, with at most punctuation between."""
        before, after = (passage.words[position] for position in positions)
        gap = passage.text[before.end : after.start]
        is_pause = gap not in (self.separator, "") and not self.is_joiner(passage, positions[0] + 1)
        return max(self._break_by_class(*forms), Break.WEAK if is_pause else Break.NONE)

    def _break_by_class(self, before: Form, after: Form) -> Break:
        if Kind.SUBORDINATOR in (before.kind, after.kind):
            return Break.CLAUSE
        if after.kind == Kind.COORDINATOR or after.text in self.table.negation.passes:
            return Break.WEAK
        if before.kind in (Kind.PREPOSITION, Kind.DETERMINER, Kind.COORDINATOR):
            return Break.PHRASE if after.kind in _VERBAL else Break.NONE
        if before.kind in _VERBAL:
            return Break.NONE if after.kind in (*_VERBAL, Kind.CONTENT) else Break.PHRASE
        if before.kind in _NOMINAL and after.kind in (*_NOMINAL, Kind.OTHER):
            starts_a_verb = before.kind == Kind.LABEL and after.kind == Kind.CONTENT
            return Break.WEAK if starts_a_verb else Break.NONE
        return Break.NONE if before.kind == Kind.OTHER and after.kind in _NOMINAL else Break.PHRASE

    # Negation

    def is_negator(self, word: Word) -> bool:
        """Whether the word does nothing but negate, as "not" and ない do."""
        return word.lemma in self.table.classes[Kind.NEGATOR]

    def negators(self, passage: Passage) -> list[int]:
        """The positions of the words that negate, without those of idioms such as "not only"."""
        found = [at for at in self.possible_negators(passage) if self.negates(passage, at)]
        text = normalize_apostrophes(passage.text) if found else ""
        idioms = self.table.negation.idioms.finditer(text)
        harmless = {at for idiom in idioms for at in passage.overlapping(*idiom.span())}
        if found and (reply := self.reply(passage)):
            harmless.add(reply.position)
        return [at for at in found if at not in harmless]

    def reply(self, passage: Passage) -> Reply | None:
        """Return the "Yes", "No" or "I disagree" with which the text opens, if it has one."""
        listed = self.table.negation
        for position in passage.unpunctuated:
            lemma = passage.words[position].lemma
            if (lemma in listed.yes or lemma in listed.no) and self.stands_alone(passage, position):
                return Reply(position, lemma in listed.yes)
            if lemma not in listed.before_reply:
                break
        return None

    def stands_alone(self, passage: Passage, position: int) -> bool:
        """Return whether the word is a reply of its own, as in "No, it sinks" and not "No air"."""
        is_last = position + 1 == len(passage.words)
        return is_last or self.starts_clause(passage, position + 1)

    def is_supposed(self, passage: Passage, position: int) -> bool:
        """Return whether the word's clause starts with a word such as "if"."""
        for before in range(position - 1, max(-1, position - LONGEST_CLAUSE), -1):
            if passage.words[before].lemma in self.table.negation.conditions:
                return True
            if self.starts_clause(passage, before) and not self.is_inside_a_phrase(passage, before):
                break
        return False

    def possible_negators(self, passage: Passage) -> Iterable[int]:
        """The positions at which `negates` may hold. A language can narrow them, for speed."""
        return range(len(passage.words))

    def negates(self, passage: Passage, position: int) -> bool:
        """Whether the word is a negator, or ends a phrase that is one."""
        word = passage.words[position]
        pair = (passage.words[position - 1].lemma if position else "", word.lemma)
        return self.is_negator(word) or pair in self.table.negation.phrases

    def denials(self, passage: Passage) -> list[Denial]:
        """How each word is negated. Two negations of a word cancel, as in "not without energy"."""
        found = [Denial.NONE] * len(passage.words)
        reached_by: dict[int, int] = {}
        negators = self.negators(passage)
        reports = self.table.negation.reports.finditer(passage.text) if negators else ()
        spans = (passage.overlapping(*report.span()) for report in reports)
        reported_from = {position: span[-1] for span in spans for position in span}
        for negator in negators:
            earlier = reached_by.get(negator)
            repeats = earlier is not None and not self.cancels(passage, earlier, negator)
            if negator in reported_from:
                scope = self.scope_after(passage, reported_from[negator])
            else:
                scope = self.scope(passage, negator)
            for position, denial in [(negator, Denial.DIRECT), *scope]:
                if repeats:
                    found[position] = max(found[position], denial)
                else:
                    found[position] = Denial.NONE if found[position] else denial
                reached_by[position] = negator
        return found

    def cancels(self, passage: Passage, earlier: int, later: int) -> bool:
        """Whether a negator that an earlier one reaches undoes that, and does not repeat it."""
        words, listed = passage.words, self.table.negation
        if words[later].lemma in listed.cancelling:
            return True
        agree = not listed.concord.isdisjoint((words[earlier].lemma, words[later].lemma))
        return not agree and not any(word.is_content for word in words[earlier + 1 : later])

    def scope(self, passage: Passage, negator: int) -> Scope:
        """The rest of the negator's clause, and a subject that is said not to exist."""
        words, listed = passage.words, self.table.negation
        following = list(self.scope_after(passage, negator))
        yield from following
        lemma = words[negator].lemma
        if lemma in listed.after_verb and negator and words[negator - 1].is_content:
            yield negator - 1, Denial.DIRECT
        if lemma not in listed.of_nouns and self.denies_existence(passage, following):
            yield from self.subject(passage, negator)

    def reach(self, passage: Passage, negator: int) -> list[int]:
        """Return the positions in the negator's scope, the nearest first."""
        positions = {position for position, _ in self.scope(passage, negator)}
        return sorted(positions, key=lambda position: (abs(position - negator), -position))

    def scope_after(self, passage: Passage, negator: int) -> Scope:
        """The words after the negator that it reaches."""
        words, listed = passage.words, self.table.negation
        lemma = words[negator].lemma
        denial, has_content = Denial.DIRECT, False
        for position in range(negator + 1, min(len(words), negator + LONGEST_CLAUSE)):
            word = words[position]
            if self.is_inside_a_phrase(passage, position):
                continue
            if self.starts_clause(passage, position) or word.lemma in listed.asking:
                break
            if has_content and self._ends_without(passage, negator, position):
                break
            is_preposition = word.lemma in self.table.classes[Kind.PREPOSITION]
            if has_content and is_preposition and word.lemma not in listed.passes:
                if lemma in listed.of_nouns:
                    break
                denial = Denial.IN_SCOPE
            yield position, denial
            if not has_content and self._leaves_unsaid(passage, position):
                break
            has_content |= word.is_content
            if has_content and lemma in listed.of_one_word:
                break

    def _leaves_unsaid(self, passage: Passage, position: int) -> bool:
        """Return whether the word is one such as "say", with no "that" to bring in a claim."""
        listed, following = self.table.negation, passage.words[position + 1 : position + 3]
        return passage.words[position].lemma in listed.telling and not any(
            word.lemma in listed.passes and self.kinds.get(word.lemma) == Kind.SUBORDINATOR
            for word in following
        )

    def _ends_without(self, passage: Passage, negator: int, position: int) -> bool:
        """Whether the main clause goes on here, as at "no" or "la" after "sin luz"."""
        word, listed = passage.words[position], self.table.negation
        if passage.words[negator].lemma not in listed.cancelling:
            return False
        if self.is_negator(word):
            return word.lemma not in listed.concord
        if (kind := self.kinds.get(word.lemma)) == Kind.DETERMINER:
            is_first = negator == 0 or passage.words[negator - 1].is_punctuation
            return is_first and passage.words[position - 1].is_content
        return kind in (Kind.BE, Kind.AUXILIARY, Kind.PRONOUN)

    def is_inside_a_phrase(self, passage: Passage, position: int) -> bool:
        """Whether it is punctuation that ends nothing: a quotation mark, or a hyphen in a word."""
        word = passage.words[position]
        return word.is_punctuation and (
            word.text in _QUOTATION_MARKS or self.is_joiner(passage, position)
        )

    def starts_clause(self, passage: Passage, position: int) -> bool:
        """Whether the word is punctuation or a conjunction, or starts a line."""
        word = passage.words[position]
        if word.is_punctuation or word.lemma in self._clause_openers:
            return True
        return position > 0 and "\n" in passage.text[passage.words[position - 1].end : word.start]

    @cached_property
    def _clause_openers(self) -> frozenset[str]:
        classes = self.table.classes
        return (classes[Kind.COORDINATOR] | classes[Kind.SUBORDINATOR]) - self.table.negation.passes

    def denies_existence(self, passage: Passage, scope: Iterable[tuple[int, Denial]]) -> bool:
        """Whether the only word that is directly denied is one such as "needed"."""
        denied = [passage.words[at] for at, denial in scope if denial == Denial.DIRECT]
        said = [word for word in denied if word.is_content] or denied[-1:]
        return len(said) == 1 and bool(self.table.negation.existence.fullmatch(said[0].lemma))

    def subject(self, passage: Passage, negator: int) -> Scope:
        """The content words before the negator, past any auxiliary verbs."""
        words, classes = passage.words, self.table.classes
        helpers = classes[Kind.BE] | classes[Kind.AUXILIARY]
        position = negator - 1
        while position >= 0 and words[position].lemma in helpers:
            position -= 1
        while position >= 0 and words[position].is_content:
            yield position, Denial.DIRECT
            position -= 1
