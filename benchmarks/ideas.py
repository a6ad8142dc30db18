"""Measure the ideas that the reference grader finds, and the scores that they come to.

    python benchmarks/ideas.py findings   # F1 against the model-labelled ideas
    python benchmarks/ideas.py totals     # QWK of the items' sum on ASAP-SAS, from totals alone
    python benchmarks/ideas.py words      # the words shown, against people's alignments in iSTS
    python benchmarks/ideas.py speed      # the time to take one tick

Marks are drawn at random, and a figure is over the other answers.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from time import process_time

import numpy as np
from idea_sets import Labelled, asap_classes, bundle_of, labelled_questions, questions_of
from reference_sets import CACHE
from sklearn.metrics import f1_score, precision_recall_fscore_support

from sag_core.graders.reference import Mark, QuestionModel, ideas_of, read_answers
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.records import Answer, Question, Scale
from sag_core.rubric import score_from_points
from sag_core.text import split_text

DRAWS = 5
_BANDS = (0, 0.6, 0.7, 0.8, 0.9, 1.01)


def model_of(question: Question, answers: Sequence[Answer]) -> QuestionModel:
    return QuestionModel(question, read_answers(question, [a.text for a in answers], CACHE))


def ticks(labelled: Labelled, position: int) -> Mark:
    """Return the mark of a teacher who ticks the ideas that this answer's labels name."""
    pairs = zip(ideas_of(labelled.question), labelled.stated[position], strict=True)
    return Mark(items={idea.item: idea.points * bool(is_stated) for idea, is_stated in pairs})


def total(labelled: Labelled, position: int) -> Mark:
    """Return the mark of the set's own rater."""
    return Mark(labelled.answers[position].score)


def report_findings() -> None:
    settings: dict[str, tuple[Callable[[Labelled, int], Mark], int]] = {
        "no marks": (total, 0),
        "10 totals": (total, 10),
        "10 ticked": (ticks, 10),
        "own total": (total, 1000),
    }
    questions = labelled_questions()
    models = [model_of(each.question, each.answers) for each in questions]
    table, sureness = np.zeros((len(questions), len(settings))), []
    for column, (title, (mark, count)) in enumerate(settings.items()):
        checked: list[tuple[float, bool]] = []
        for row, (labelled, model) in enumerate(zip(questions, models, strict=True)):
            stated, findings = [], []
            for draw in range(DRAWS if count == 10 else 1):
                marked = np.random.default_rng(draw).permutation(len(labelled.answers))[:count]
                marks = {n: mark(labelled, n) for n in marked.tolist()}
                posterior = model.posterior(marks)
                shown = {n: p for n, p in enumerate(posterior.predictions()) if n not in marks}
                shown = shown or posterior.explain({n: m.score or 0.0 for n, m in marks.items()})
                stated += labelled.stated[list(shown)].ravel().tolist()
                findings += [finding for each in shown.values() for finding in each.findings]
            found = np.array([finding.status == "found" for finding in findings])
            table[row, column] = f1_score(stated, found)
            checked += zip((f.confidence or 0.0 for f in findings), found == stated, strict=True)
        sureness.append(f"{title:<12}{_calibration(checked)}")
    print(f"{'F1':<30}", *(f"{title:>10}" for title in settings))
    for labelled, figures in zip(questions, table, strict=True):
        print(f"{labelled.name:<21}{labelled.use:<9}", *(f"{f1:10.2f}" for f1 in figures))
    for use in dict.fromkeys(labelled.use for labelled in questions):
        means = table[[labelled.use == use for labelled in questions]].mean(axis=0)
        print(f"{'mean':<21}{use:<9}", *(f"{f1:10.3f}" for f1 in means))
    print("findings that are right, by their confidence", *sureness, sep="\n")


def _calibration(checked: Sequence[tuple[float, bool]]) -> str:
    """Return how often results are right in each band of confidence, and the band's share."""
    confidences, is_right = np.array(checked).T
    bands = np.digitize(confidences, _BANDS) - 1
    return " | ".join(
        f"from {_BANDS[band]}: {is_right[bands == band].mean():.2f} ({(bands == band).mean():.0%})"
        for band in np.unique(bands)
    )


def report_totals() -> None:
    """Print the figures on test answers, where the totals are those of training answers."""
    classes = [
        (question, marked, tested, model_of(question, [*marked, *tested]))
        for (question, marked), (_, tested) in zip(
            asap_classes(), asap_classes("test"), strict=True
        )
    ]
    for count in (0, 10, 30):
        figures, equal = [], []
        checked: list[tuple[float, bool]] = []
        for question, marked, tested, model in classes:
            scores, draws = np.array([answer.score for answer in tested], float), []
            for draw in range(4 * DRAWS if count else 1):
                drawn = np.random.default_rng(draw).permutation(len(marked))[:count].tolist()
                marks = {n: Mark(marked[n].score) for n in drawn}
                shown = model.posterior(marks).predictions()[len(marked) :]
                sums = [score_from_points(question, sum(p.item_scores.values())) for p in shown]
                draws.append(qwk_along_rows(scores, np.array(sums)))
                equal += [p.score == summed for p, summed in zip(shown, sums, strict=True)]
                confidences = (p.confidence or 0.0 for p in shown)
                checked += zip(confidences, np.equal(sums, scores), strict=True)
            figures.append(np.mean(draws))
        print(
            f"{count} totals: QWK {np.mean(figures):.3f} {np.round(figures, 3)}, equal to the "
            f"proposal in {np.mean(equal):.1%}\n  right, by confidence: {_calibration(checked)}"
        )


def report_words() -> None:
    """Print how the phrases found in iSTS, and their content words, agree with people's."""
    aligned = {e.record.answer_key: e.record.spans for e in bundle_of("ists").annotations}
    phrases, words = [], []
    for question, [answer] in questions_of("ists").values():
        if not question.rubric:
            continue
        scale = Scale(tuple(map(float, range(len(question.rubric.rows) + 1))))
        [proposed] = model_of(replace(question, scale=scale), [answer]).posterior({}).predictions()
        passage = split_text(answer.text, "en")
        for finding in proposed.findings:
            theirs = [span for span in aligned.get(answer.key, ()) if span.item == finding.item]
            phrases.append((bool(theirs), finding.status == "found"))
            if all(phrases[-1]):
                marked, shown = passage.marked(theirs), passage.marked(finding.spans)

                words += [(n in marked, n in shown) for n in passage.content]
    for title, pairs in (("phrases found", phrases), ("their words", words)):
        figures = precision_recall_fscore_support(*np.transpose(pairs), average="binary")
        print("{}: precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(title, *figures))


def report_speed() -> None:
    """Print the processor time of a whole update, for the prompt with 11 ideas."""
    question, answers = asap_classes()[-1]
    readings = read_answers(question, [answer.text for answer in answers], CACHE)
    for size, count in (
        (30, 10),
        (30, 30),
        (150, 10),
        (150, 150),
        (1500, 10),
        (1500, 150),
        (1500, 750),
    ):
        model = QuestionModel(question, (readings * 9)[:size])
        proposed = model.posterior({0: 0.0}).predictions()
        marks = {n: Mark(proposed[n].score, proposed[n].item_scores) for n in range(count)}
        model.posterior(dict(list(marks.items())[:-1])).gains.argmax()
        started = process_time()
        posterior = model.posterior(marks)
        posterior.predictions()
        posterior.gains.argmax()
        print(f"{size} answers, {count} ticked: {1000 * (process_time() - started):.0f} ms")


def main() -> None:
    reports = {
        "findings": report_findings,
        "totals": report_totals,
        "words": report_words,
        "speed": report_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", choices=reports)
    for name in parser.parse_args().reports:
        reports[name]()


if __name__ == "__main__":
    main()
