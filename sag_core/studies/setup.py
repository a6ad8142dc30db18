"""From a design to a protocol: which answers are graded, practised on and shown as exemplars."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sag_core.analysis.what_if import limit_model_use
from sag_core.common.sampling import stratified_order
from sag_core.errors import SagError
from sag_core.explain import stored
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import GraderMethod, get_method
from sag_core.explain.quotations import is_justified_by_quotations
from sag_core.explain.selection import select
from sag_core.records import Answer, Question, Span
from sag_core.store.datasets import Dataset, load_answers
from sag_core.store.results.runs import Run, load_graded, load_trained_on
from sag_core.studies.assignment import assign
from sag_core.studies.highlights import highlight_methods
from sag_core.studies.page_text import page_text
from sag_core.studies.protocol import Design, Item, Protocol
from sag_core.studies.registry import protocols_in_use
from sag_core.text.normalize import fold
from sag_core.training.folds import divide, is_cross_validated
from sag_core.training.grading import load_grader, models_of
from sag_core.training.plan import chosen_questions
from sag_core.wording import number, plural


def plan_study(dataset: Dataset, design: Design, run: Run | None = None) -> Protocol:
    """Return the protocol for a design: its sampled answers, and who grades which.

    Study 2 needs the run, and then `with_highlights`. An impossible design raises `SagError`.
    """
    page_text(design.language)  # raises for a language that has no table
    if not design.consent.strip():
        raise SagError("Write the consent text that participants are to agree to.")
    if design.answers_a_level < 1:
        raise SagError("Sample at least one answer from each score level.")
    questions = chosen_questions(dataset, design.question_ids)
    if design.kind == "highlights":
        design = replace(design, method=design.method or highlight_methods(run)[0])
        _check_run(run, design, questions)
    # Participants are codes here, so anyone may have taken part in any earlier study.
    earlier = protocols_in_use(dataset) if design.kind == "highlights" else []
    seen = {
        _text_key(a)
        for p in earlier
        for a in (*p.exemplars, *p.practice, *(i.answer for i in p.items))
    }
    items, exemplars, practice, notes = list[Item](), list[Answer](), list[Answer](), list[str]()
    for name in questions:
        answers = load_answers(dataset, [name])
        test, dev, train = _pools(answers, design, run)
        levels = sorted({answer.score for answer in answers if answer.score is not None})
        if not levels:
            raise SagError(
                f"Question {name} has no graded answers. Leave it out, or upload scores."
            )
        sampled = [
            item for level in levels for item in _sample(name, level, test, dev, seen, design)
        ]
        # Equal texts are kept apart too, since an exemplar shows its score.
        taken = {_text_key(item.answer) for item in sampled}
        for level in levels:
            exemplars += _take_unused([a for a in train if a.score == level], taken, 1)
        if design.kind == "annotation":
            drawn = _take_unused(dev or train, taken, design.practice_answers)
            practice += drawn
            if len(drawn) < design.practice_answers:
                raise SagError(
                    f"Question {name} has {plural(len(drawn), 'answer')} left to practise on. "
                    "Ask for no more."
                )
        items += sampled
    if top_ups := sum(item.is_top_up for item in items):
        notes.append(
            f"{top_ups} of the {len(items)} answers come from dev, because their levels had too "
            "few test answers. The Alignment page uses test answers only."
        )
    if run and _is_limited_to_scored(design, run):
        notes.append("Only test answers that the grader gave a score are sampled.")
    seats = assign(design, items)
    return Protocol(
        design, questions, tuple(exemplars), tuple(practice), tuple(items), seats, tuple(notes)
    )


def _check_run(run: Run | None, design: Design, questions: Collection[str]) -> None:
    if not run:
        raise SagError(
            "Study 2 shows a grader's highlights, so it needs a run. Train or choose one."
        )
    get_method(design.method, run)
    if outside := [name for name in questions if name not in run.record.questions]:
        raise SagError(f"The run “{run.name}” does not grade question {outside[0]}. Leave it out.")


def _is_limited_to_scored(design: Design, run: Run) -> bool:
    """Return whether highlights can be had only for the answers that have a stored prediction."""
    is_quoted = design.method == "justification" and is_justified_by_quotations(run)
    return design.kind == "highlights" and (is_quoted or not run.record.scores_new_text)


def _pools(answers: Sequence[Answer], design: Design, run: Run | None) -> list[list[Answer]]:
    """Return [test, dev, train] in seeded orders. With no test split, all answers are both."""
    graded = [answer for answer in answers if answer.score is not None and answer.text.strip()]
    division = divide(graded)
    pools = (
        [graded, [], graded]
        if is_cross_validated(graded)
        else [division.test, division.dev, division.train]
    )
    if run and design.kind == "highlights" and not is_cross_validated(graded):
        trained = {key for model in load_trained_on(run) for key in model["train"]}
        pools[:2] = ([answer for answer in pool if answer.key not in trained] for pool in pools[:2])
    if run and _is_limited_to_scored(design, run):
        scored = {one.answer.key for one in load_graded(run, {a.question_id for a in answers})}
        pools[:2] = ([answer for answer in pool if answer.key in scored] for pool in pools[:2])
    return [stratified_order(pool, "study", design.seed) for pool in pools]


def _text_key(answer: Answer) -> str:
    """Return the text in a form that ignores case, spacing and punctuation."""
    return "".join(filter(str.isalnum, fold(answer.text)))


def _take_unused(pool: Sequence[Answer], taken: set[str], count: int) -> list[Answer]:
    """Return up to `count` answers whose texts are not in `taken`. Their texts are added to it."""
    found: list[Answer] = []
    for answer in pool:
        if len(found) < count and _text_key(answer) not in taken:
            taken.add(_text_key(answer))
            found.append(answer)
    return found


def _sample(
    name: str,
    level: float,
    test: Sequence[Answer],
    dev: Sequence[Answer],
    seen: set[str],
    design: Design,
) -> list[Item]:
    """Return one question's items at one score level. Raises if there are too few."""
    wanted, taken = design.answers_a_level, set(seen)
    sampled = _take_unused([answer for answer in test if answer.score == level], taken, wanted)
    spare = _take_unused(
        [answer for answer in dev if answer.score == level], taken, wanted - len(sampled)
    )
    top_up = spare if design.top_up_from_dev else []
    if (count := len(sampled) + len(top_up)) < wanted:
        remedies = [f"sample {count} from each level"] if count else []
        if len(sampled) + len(spare) == wanted:
            remedies.append("top up from dev")
        raise SagError(
            f"Question {name} has {plural(count, 'usable answer')} with the score {number(level)}"
            f"{' that no earlier study showed' if seen else ''}, and the design needs {wanted}. "
            f"{', or '.join([*remedies, 'leave the question out']).capitalize()}."
        )
    return [*map(Item, sampled), *(Item(answer, is_top_up=True) for answer in top_up)]


def with_highlights(protocol: Protocol, explainer: Explainer) -> Protocol:
    """Return the protocol with the words that the highlighted group sees: the method's top K."""
    run, method = explainer.run, protocol.design.method
    assert run
    known = {case.answer.key: case for case in explainer.cases(list(protocol.questions))}

    def fetch(source: GraderMethod, cases: Sequence[Case]) -> list[Explanation]:
        [case] = cases
        if found := stored.load(run, source, cases)[0]:
            return [found]
        model = case.graded.model if case.graded else models_of(run, case.answer.question_id)[0]
        grader = load_grader(run, model)
        return source.function(grader, [stored.as_trained(run, case)])

    def highlighted(item: Item) -> Item:
        question: Question = explainer.questions[item.answer.question_id]
        case = known.get(item.answer.key) or Case(question, item.answer)
        if not (explanation := explainer.explain(method, [case], fetch)[0]):
            raise SagError(
                f"Question {question.question_id} has no rubric and no reference answer to cue."
            )
        words = sorted(select(case, explanation, explainer.gold().top_k.of(case)))
        spans = (Span(case.passage.words[i].start, case.passage.words[i].end) for i in words)
        return replace(item, highlights=tuple(spans))

    with limit_model_use(
        explainer.dataset.workspace, [item.answer.text for item in protocol.items]
    ):
        return replace(protocol, items=tuple(map(highlighted, protocol.items)), run_name=run.name)
