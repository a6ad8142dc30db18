"""Turning what a model quotes of its prompt into quotations of the answer as it was written."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sag_core.graders.external.llm.examples import Example
from sag_core.graders.external.llm.names import EMAIL_MASK, NAME_MASK, Masked
from sag_core.records import Prediction, Question
from sag_core.text.quotation_marks import find_quoted
from sag_core.text.quote_search import QuoteSearch, words_of

FROM_AN_EXAMPLE = "[from another student’s answer]"
_MASK = re.compile("|".join(map(re.escape, (NAME_MASK, EMAIL_MASK))))
_FEWEST_WORDS_OF_A_PASSAGE = 3
"""Fewer words are a term, which belongs to no student."""


def with_original_quotes(
    prediction: Prediction, answer: Masked, examples: Sequence[Example], question: Question
) -> Prediction:
    """Return the prediction with the masked words back in its quotes and its rationale's.

    A passage that it quotes from an example is withheld, since a rationale may reach the student.
    """
    sent = QuoteSearch(answer.text)

    def original(quote: str) -> str:
        # Without its brackets, or the search would take a mask for an editor's insertion.
        searched, masks = _MASK.subn(lambda found: f" {found[0][1:-1]} ", quote)
        if places := sent.find(searched):
            if masks:
                return " … ".join(answer.unmasked(*place) for place in places)
            return quote
        is_from_example = (
            len(words_of(quote)) >= _FEWEST_WORDS_OF_A_PASSAGE
            and any(QuoteSearch(example.text).find(quote) for example in examples)
            and not QuoteSearch(question.stated_text).find(quote)
        )
        return FROM_AN_EXAMPLE if is_from_example else quote

    rationale = prediction.rationale
    for quoted in reversed(find_quoted(rationale)):
        passage = original(rationale[quoted.start : quoted.end])
        rationale = rationale[: quoted.start] + passage + rationale[quoted.end :]
    return replace(prediction, rationale=rationale, quotes=tuple(map(original, prediction.quotes)))
