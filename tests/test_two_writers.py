"""Two people change one data set, each from a page that may be out of date."""

import itertools
from dataclasses import dataclass, field, replace

from conftest import add
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from sag_core.classroom.gradebook import Gradebook
from sag_core.errors import SagError
from sag_core.formats import Upload, read_files
from sag_core.records import Rubric, RubricRow
from sag_core.store.datasets import delete_dataset, get_dataset, load_answers, load_questions
from sag_core.store.deleting.trash import list_trash, restore_item
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.question_edits import save_rubric
from sag_core.store.grading.reviews import give_scores, undo_scores
from sag_core.store.imports import import_bundle, list_imports, preview_import

WORDS = ["salt", "leaf", "root"]
writers, words = st.sampled_from([0, 1]), st.sampled_from(WORDS)


@dataclass
class Page:
    """What one person has on screen."""

    dataset: object
    question: object
    answers: list
    latest_import: int
    preview: object
    authors: dict
    history: list = field(default_factory=list)


class TwoWriters(RuleBasedStateMachine):
    """The model holds only confirmed writes, and the store must agree with it after every step."""

    def __init__(self, workspace, name, outcomes):
        super().__init__()
        self.workspace, self.name, self.outcomes = workspace, name, outcomes
        self.numbers = itertools.count()
        dataset, _ = add(
            workspace,
            name,
            a_csv="answer_id,text\n" + "".join(f"{word},the {word}\n" for word in WORDS),
            q_csv="question_id,max_score\nq1,2\n",
            r_csv="keyphrase,points\nsalt,2\n",
        )
        question = load_questions(dataset)["q1"]
        save_rubric(dataset, question, replace(question, matcher="regexp"))
        self.first_imports = len(list_imports(dataset))
        self.texts = {word: word for word in WORDS}
        self.by_person = {}  # answer id: (score, the write that gave it)
        self.keyphrase = self.graded_by = "salt"
        self.imports = []  # (id, the answer that it added, the keyphrase that it replaced)
        self.pages = {}
        book = Gradebook(self.dataset())
        book.apply(book.preview(book.proposers("q1")["rule"]))
        self.reload(0)
        self.reload(1)

    def confirmed(self, write, *arguments, **options):
        try:
            result = write(*arguments, **options) or True
        except SagError:
            result = None
        self.outcomes.add((write.__name__, bool(result)))
        return result

    def dataset(self):
        return get_dataset(self.workspace, self.name)

    def note_import(self, answer_id=None, keyphrase=None):
        self.imports.append((list_imports(self.dataset())[0].id, answer_id, keyphrase))

    @rule(writer=writers)
    def reload(self, writer):
        dataset = self.dataset()
        self.pages[writer] = Page(
            dataset,
            load_questions(dataset)["q1"],
            load_answers(dataset),
            list_imports(dataset)[0].id,
            Gradebook(dataset).preview(Gradebook(dataset).proposers("q1")["rule"]),
            dict(self.by_person),
            self.pages[writer].history if writer in self.pages else [],
        )

    @rule(writer=writers, position=st.integers(0, 4), score=st.sampled_from([0.0, 1.0, 2.0]))
    def give_score(self, writer, position, score):
        page = self.pages[writer]
        answer = page.answers[position % len(page.answers)]
        if change := self.confirmed(give_scores, page.dataset, [answer], score):
            before = self.by_person.get(answer.answer_id)
            assert before == page.authors.get(answer.answer_id), "it replaced an unseen score"
            self.by_person[answer.answer_id] = given = score, next(self.numbers)
            page.history.append((change, answer.answer_id, before, given))

    @rule(writer=writers)
    def undo_score(self, writer):
        page = self.pages[writer]
        if page.history:
            change, answer_id, before, given = page.history.pop()
            if self.confirmed(undo_scores, page.dataset, change):
                assert self.by_person.pop(answer_id) == given, "it erased a colleague's score"
                self.by_person |= {answer_id: before} if before else {}

    @rule(writer=writers, word=words)
    def edit_rubric(self, writer, word):
        page = self.pages[writer]
        edited = replace(page.question, rubric=Rubric((RubricRow(word, points=2),)))
        report = self.confirmed(save_rubric, page.dataset, page.question, edited)
        if report and report.changes:
            assert page.question.rubric.items == (self.keyphrase,), "it replaced an unseen rubric"
            self.note_import(keyphrase=self.keyphrase)
            self.keyphrase = word

    @rule(word=words, is_overtaken=st.booleans())
    def import_late_answer(self, word, is_overtaken):
        answer_id = f"late {next(self.numbers)}"
        bundle = read_files(
            [Upload("late.csv", f"answer_id,text\n{answer_id},a {word}\n".encode())]
        )
        report = preview_import(self.workspace, self.name, bundle)
        if is_overtaken:
            delete_dataset(self.dataset())
            assert not self.confirmed(
                import_bundle, self.workspace, self.name, bundle, previewed=report
            )
            restore_item(list_trash(self.workspace)[0])
        elif self.confirmed(import_bundle, self.workspace, self.name, bundle, previewed=report):
            self.texts[answer_id] = word
            self.note_import(answer_id)

    @rule(writer=writers)
    def undo(self, writer):
        page = self.pages[writer]
        if self.imports and self.confirmed(undo_import, page.dataset):
            import_id, answer_id, keyphrase = self.imports.pop()
            assert import_id == page.latest_import, "it undid an unseen import"
            assert answer_id not in self.by_person, "it lost a person's score"
            self.texts.pop(answer_id, None)
            self.keyphrase = keyphrase or self.keyphrase

    @rule(writer=writers)
    def regrade(self, writer):
        page = self.pages[writer]
        before = self.final_scores()
        if self.confirmed(Gradebook(page.dataset).apply, page.preview):
            [self.graded_by] = page.question.rubric.items
            moved = {key for key, score in self.final_scores().items() if score != before[key]}
            assert moved <= {answer.answer_id for answer in page.preview.changed}

    def final_scores(self):
        review = Gradebook(self.dataset()).review("q1")
        return {answer.answer_id: review.shown_score(answer) for answer in review.answers}

    @invariant()
    def the_store_holds_every_confirmed_write_and_nothing_else(self):
        by_rule = {key: 2.0 * (word == self.graded_by) for key, word in self.texts.items()}
        by_person = {key: score for key, (score, _) in self.by_person.items()}
        assert self.final_scores() == by_rule | by_person
        assert load_questions(self.dataset())["q1"].rubric.items == (self.keyphrase,)
        assert len(list_imports(self.dataset())) == self.first_imports + len(self.imports)


def test_no_confirmed_write_disappears_and_no_score_moves_unasked(workspace):
    names, outcomes = (f"class {number}" for number in itertools.count()), set()
    run_state_machine_as_test(
        lambda: TwoWriters(workspace, next(names), outcomes),
        settings=settings(
            max_examples=20,
            stateful_step_count=30,
            derandomize=True,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    writes = ["give_scores", "undo_scores", "save_rubric", "import_bundle", "undo_import", "apply"]
    assert outcomes >= {(write, True) for write in writes}
    assert outcomes >= {(write, False) for write in writes if write != "undo_scores"}
