"""How many rationales with a quotation of the answer get a highlight, and how long placing takes.

python benchmarks/quotations.py RUN

What counts as such a rationale is decided here by plain string search, apart from the code that
places quotations. The rules were written on the answers with even ids; the odd ones test them.
"""

import random
import re
import sys
import time

from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.quotations import quoted_words, read_rationale
from sag_core.records import Prediction
from sag_core.store.datasets import load_answers
from sag_core.store.results.runs import get_run
from sag_core.store.workspace import open_workspace

# Any mark that could open a quotation: all but an apostrophe within or after a word.
ANY_MARK = re.compile(r"""["“”„«»「『‘]|(?<![\w\]])'""")


def quotes_the_answer(case: Case, *, whole_words: bool) -> bool:
    """Whether a double-quoted passage is in the answer, but for case, spaces and end marks."""
    assert case.graded
    answer = " ".join(case.answer.text.lower().split())
    edge = r"\b" if whole_words else ""
    for passage in re.findall('["“]([^"“”]*)["”]', case.graded.prediction.rationale):
        wanted = " ".join(passage.lower().split()).strip(".,;:!? ")
        if wanted and re.search(f"{edge}{re.escape(wanted)}{edge}", answer):
            return True
    return False


def report(name: str, cases: list[Case]) -> None:
    def highlighted(among: list[Case]) -> str:
        return f"{sum(any(quoted_words(case).weights) for case in among)} of {len(among)}"

    as_words = [case for case in cases if quotes_the_answer(case, whole_words=True)]
    as_letters = [case for case in cases if quotes_the_answer(case, whole_words=False)]
    unmarked = [c for c in cases if c.graded and not ANY_MARK.search(c.graded.prediction.rationale)]
    print(f"{name}: highlighted are {highlighted(cases)} rationales,")
    print(f"  {highlighted(as_words)} with a passage that is in the answer as whole words,")
    print(f"  {highlighted(as_letters)} with one that is in it as any string,")
    print(f"  {highlighted(unmarked)} with no quotation mark")


def place_excerpts(answers: list[str], count: int = 5000) -> None:
    """Quote 2 to 12 words from each of `count` answers, as they are and with "not" put in."""
    draw = random.Random(0)
    verbatim: list[bool] = []
    negated: list[bool] = []
    for answer in draw.sample([text for text in answers if len(text.split()) > 12], count):
        words = answer.split()
        length = draw.randint(2, 12)
        start = draw.randrange(len(words) - length + 1)
        excerpt = words[start : start + length]
        changed = [*excerpt[: length // 2], "not", *excerpt[length // 2 :]]
        for quote, results in ((excerpt, verbatim), (changed, negated)):
            rationale = f'The student\'s answer says "{" ".join(quote)}," which is right.'
            found = read_rationale(Prediction(0, 0, rationale=rationale), answer, [])
            results.append(any(quotation.spans for quotation in found.quotations))
    print(f"of {count:,} excerpts, {sum(verbatim):,} are placed, and {sum(negated)} once negated")


def time_a_long_answer(cases: list[Case], length: int) -> None:
    """Time 50 quotations of 12 words, half of them altered, in one answer of `length` words."""
    words = " ".join(case.answer.text for case in cases).replace('"', "").split()[:length]
    passages = [words[start : start + 12] for start in range(0, len(words), len(words) // 50)][:50]
    quotes = [
        " ".join([*quoted, "never"] if i % 2 else quoted) for i, quoted in enumerate(passages)
    ]
    started = time.process_time()
    read_rationale(Prediction(0, 0, quotes=tuple(quotes)), " ".join(words), [])
    print(f"50 quotations in {len(words):,} words: {time.process_time() - started:.2f} s")


if __name__ == "__main__":
    run = get_run(open_workspace(), sys.argv[1])
    every = Explainer(run.dataset, run).cases()
    started = time.process_time()
    for quotation in every:
        quoted_words(quotation)
    print(f"{len(every)} answers: {time.process_time() - started:.2f} s")
    report("even ids", [case for case in every if case.answer.answer_id[-1] in "02468"])
    report("odd ids", [case for case in every if case.answer.answer_id[-1] not in "02468"])
    place_excerpts([answer.text for answer in load_answers(run.dataset)])
    for size in (2_000, 20_000):
        time_a_long_answer(every, size)
