"""The literal matcher of Wang et al.'s REGEXP-RULE."""

from sag_core.records import Rubric
from sag_core.rubric.cues import Cue, Matcher
from sag_core.rubric.folded import FoldedPassage, fold_phrase
from sag_core.rubric.syntax import wordings
from sag_core.text import Passage


class RegexpMatcher(Matcher):
    name = "regexp"
    description = (
        "Finds a keyphrase only as it is written, apart from case, character width and spacing."
    )
    cue_threshold = 1.0
    credit_threshold = 1.0

    def best_matches(self, passage: Passage, rubric: Rubric) -> list[Cue]:
        folded = FoldedPassage.of(passage)
        cues = []
        for row in rubric.rows:
            excluded = folded.excluded_words(row)
            phrases = [fold_phrase(w.text, passage.language) for w in wordings(row.keyphrase)]
            found = [
                (-len(phrase), words[0], words[-1])
                for phrase in phrases
                for words in folded.occurrences(phrase)
                if excluded.isdisjoint(words)
            ]
            if found:
                _, first, last = min(found)
                cues.append(Cue(row, passage.words[first].start, passage.words[last].end, 1.0))
        return cues
