"""The object that `Dataset.hand_back` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from sag_core.api.arguments import Name, Names, as_names, one_question
from sag_core.api.files import save_files
from sag_core.api.final_scores import final_reviews
from sag_core.api.frames import cell_text, text_frame
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.gradebook_files import GradebookFile, canvas_file, moodle_file
from sag_core.classroom.hand_back.graded_class import (
    GradedClass,
    check_settings,
    listed,
    questions_with_ideas,
)
from sag_core.classroom.hand_back.headings import Headings
from sag_core.classroom.hand_back.totals import totals_sheet
from sag_core.classroom.live_grader import is_read, store_readings
from sag_core.classroom.review import Review
from sag_core.errors import DownloadError, SagError
from sag_core.formats import Bundle
from sag_core.formats.files.writing import Table
from sag_core.graders.reference.models import models_for
from sag_core.records import Answer, Question
from sag_core.store.datasets import Dataset
from sag_core.store.grading.feedback import (
    FeedbackLine,
    HandBackSettings,
    save_feedback,
    save_settings,
)
from sag_core.store.handle import not_found
from sag_core.views.feedback import feedback_pages
from sag_core.wording import plural

_FEEDBACK_COLUMNS = ("student", "question_id", "answer_id", "text", "final_score")


class HandBack:
    """A class's totals, feedback and gradebook files, as they were when it was made.

    It holds the names from your file in memory only.
    """

    def __init__(
        self, dataset: Dataset, originals: Sequence[Bundle], find_ideas: bool | None = None
    ) -> None:
        self._originals = originals
        reviews = final_reviews(dataset, with_ideas=True)
        if names := _questions_to_read(dataset, reviews, find_ideas):
            _read_answers(dataset, [reviews[name].question for name in names])
            reviews = Gradebook(dataset).reviews(with_ideas=True)
        self._class = GradedClass(dataset, reviews, originals)

    def __repr__(self) -> str:
        students, finished = self._class.students, self._class.finished
        return f"<HandBack: {plural(len(students), 'student')}, {len(finished):,} finished>"

    @property
    def notes(self) -> list[str]:
        """Sentences on who has no total yet, on what is still open, and on what was assumed."""
        notes = self._class.warnings()
        if groups := self._class.open_groups:
            answers = plural(sum(len(group.members) for group in groups), "answer")
            notes.append(
                f"It is unclear why {answers} lost marks, in {plural(len(groups), 'group')} of "
                "like answers. Each gets what is sure, and any model answer to compare with. To "
                "say why, use `sag hand-back --ask`, or `open_groups()` and `settle()`."
            )
        return [*notes, *self._class.notes()]

    @property
    def lacks_out_of(self) -> bool:
        """Whether a gradebook file still needs to know what its grade is out of on the platform."""
        return canvas_file(self._class).lacks_out_of or moodle_file(self._class).lacks_out_of

    @property
    def points_possible(self) -> float | None:
        """What the totals are out of, before `out_of` scales them. None if a scale is missing."""
        return self._class.points_possible

    def totals(self) -> pd.DataFrame:
        """Return each student's `score (ID)` for each question, `total` and `out_of`.

        A student with an answer that has no final score has no total, and `unscored` says which.
        """
        if not self._class.roster.is_linked:
            raise SagError(
                "Nothing says which answers are one student's. Give the file that was imported."
            )
        frame = text_frame(totals_sheet(self._class.roster, self._class.reviews).table)
        for column in ("total", "out_of"):
            frame[column] = pd.to_numeric(frame[column]).astype(float)
        return frame

    def feedback(self) -> pd.DataFrame:
        """Return a row for each answer, with its feedback.

        `credited` maps each idea to the student's words. `missing`, `mistakes` and `comments` are
        lists, as is `left_out`, the ideas that are not shown because they are in doubt.
        `model_answer` is given to compare with where the others do not explain the score.
        """
        rows = [
            [
                student.label,
                *feedback.answer.key,
                feedback.answer.text,
                float("nan") if feedback.score is None else feedback.score,
                {line.idea: line.words for line in feedback.credited},
                [line.idea for line in feedback.missing],
                list(feedback.comments),
                [line.idea for line in feedback.undecided],
                [line.idea for line in feedback.mistakes],
                feedback.model_answer,
            ]
            for student in self._class.students
            for feedback in map(self._class.feedback, student.answers)
        ]
        columns = [*_FEEDBACK_COLUMNS, "credited", "missing", "comments", "left_out"]
        return pd.DataFrame(rows, columns=pd.Index([*columns, "mistakes", "model_answer"]))

    def open_groups(self) -> pd.DataFrame:
        """Return a row for each group of like answers for which it is unclear why they lost marks.

        `answer_ids` and `texts` list its answers, and `ideas` those that are in doubt.
        """
        rows = [
            [
                group.question.question_id,
                group.score,
                [member.answer.answer_id for member in group.members],
                [member.answer.text for member in group.members],
                [line.idea for line in group.undecided],
            ]
            for group in self._class.open_groups
        ]
        columns = ["question_id", "final_score", "answer_ids", "texts", "ideas"]
        return pd.DataFrame(rows, columns=pd.Index(columns))

    def comments(self, question_id: Name | None = None) -> list[str]:
        """Return the comments that you wrote before, in this class and in earlier ones.

        Args:
            question_id: Its comments come first. It may be left out where there is one question.
        """
        return self._class.comments_to_offer(one_question(question_id, self._class.reviews))

    def settle(
        self,
        answer_ids: Names,
        *,
        question_id: Name | None = None,
        missing: Names = None,
        credited: Names = None,
        comments: Names = None,
    ) -> None:
        """Say why these answers lost marks. It adds to their feedback, and changes all or none.

        Args:
            answer_ids: A group's answers from `open_groups()`, or some of them.
            question_id: Needed only if several questions have an answer with one of those ids.
            missing: The ideas that they lack. A text that is no idea becomes a line of its own.
            credited: The ideas that they have. Those in doubt that you do not name are left out.
            comments: Your comments.

        Example:
            >>> group = back.open_groups().iloc[0]
            >>> back.settle(group.answer_ids, question_id=group.question_id, missing=group.ideas[0])
        """
        said = [as_names([] if names is None else names) for names in (credited, missing, comments)]
        if not any(said):
            raise SagError("Say what is missing or credited, or give a comment.")
        answers = dict.fromkeys(
            self._answer(name, question_id).key for name in as_names(answer_ids)
        )
        by_key = {feedback.answer.key: feedback for feedback in self._class.all_feedback}
        save_feedback(self._class.dataset, [by_key[key].settled(*said) for key in answers])
        self._read_again()

    def edit(
        self,
        answer_id: Name,
        *,
        question_id: Name | None = None,
        credited: Mapping[str, str] | None = None,
        missing: Names = None,
        mistakes: Names = None,
        comments: Names = None,
    ) -> None:
        """Store your own feedback for an answer. What you leave out stays as it is.

        Nothing changes if the answer's score or feedback was changed since this object read it.

        Args:
            answer_id: The answer's id, as in `feedback()`.
            question_id: Needed only if several questions have an answer with that id.
            credited: From each idea to the student's words for it, which may be empty.
            missing: The ideas that the answer lacks.
            mistakes: What it gets wrong.
            comments: Your comments.

        Example:
            >>> back.edit("17", missing=["Say where the water goes."], comments="Nearly!")
        """
        seen = self._class.feedback(self._answer(answer_id, question_id))
        written = seen.comments if comments is None else as_names(comments)
        change = seen.with_comments(written)
        if any(lines is not None for lines in (credited, missing, mistakes)):
            found, missed, wrong = seen.credited, seen.missing, seen.mistakes
            if credited is not None:
                found = [FeedbackLine(idea, True, words) for idea, words in credited.items()]
            if missing is not None:
                missed = [FeedbackLine(idea, False) for idea in as_names(missing)]
            if mistakes is not None:
                wrong = [FeedbackLine(idea, False, is_mistake=True) for idea in as_names(mistakes)]
            change = seen.change((*found, *wrong, *missed), written)
        save_feedback(self._class.dataset, [change])
        self._read_again()

    def set_up(
        self,
        *,
        title: str | None = None,
        out_of: float | None = None,
        headings: Sequence[str] | None = None,
    ) -> None:
        """Store the settings that you give. An empty one, or 0, goes back to its default.

        Args:
            title: On the pages, and the assignment's name in Canvas; by default, the data set's.
            out_of: What the grade is out of in Canvas or Moodle. Their files are scaled to it.
            headings: Those of the credited ideas, the missing ones and the total. Up to three
                more are for the mistakes, the model answer and a list's "any # of".
        """
        new = self._settings_with(title, out_of)
        if headings is not None:
            if isinstance(headings, str) or not 3 <= len(headings) <= len(Headings._fields):
                raise SagError("Give three headings: for credited, for missing and for the total.")
            chosen: dict[str, Any] = dict(zip(Headings._fields, headings, strict=False))
            new = replace(new, **chosen)
        self._store(new)

    def pages(self) -> str:
        """Return an HTML file to print, a page for each student whose scores are all final."""
        return feedback_pages(self._class, self._class.finished)

    def canvas(self) -> str:
        """Return the CSV file for the import of Canvas's gradebook."""
        return _table_of(canvas_file(self._class)).to_csv()

    def moodle(self) -> str:
        """Return the CSV file for Moodle's grade import, with the feedback."""
        return _table_of(moodle_file(self._class)).to_csv()

    def save(
        self, folder: str | PathLike[str], *, title: str | None = None, out_of: float | None = None
    ) -> list[Path]:
        """Write `grades.xlsx`, `feedback.html`, `canvas.csv` and `moodle.csv`, and return them.

        A gradebook file that cannot be made is left out, with a note. Files of these names are
        replaced, and the folder is made if it is new.

        Args:
            folder: Where to write them.
            title: As for `set_up`. It is stored once the files are written.
            out_of: Likewise.
        """
        settings = self._settings_with(title, out_of)
        check_settings(settings)
        graded = GradedClass(
            self._class.dataset, self._class.reviews, self._originals, settings=settings
        )
        pages = feedback_pages(graded, graded.finished)
        contents = {"grades.xlsx": graded.workbook(), "feedback.html": pages.encode()}
        gradebooks = {"canvas.csv": canvas_file, "moodle.csv": moodle_file}
        for name, make in gradebooks.items():
            file = make(graded)
            if file.table:
                contents[name] = file.table.to_csv().encode()
            elif Path(folder, name).exists():
                print_notes(f"The {name} in {folder} is from an earlier time. Do not import it.")
            if file.note:
                print_notes(f"{name}: {file.note}" if file.table else f"No {name}: {file.note}")
        written = save_files(Path(folder), contents)
        self._store(settings)
        return written

    def _settings_with(self, title: str | None, out_of: float | None) -> HandBackSettings:
        settings = self._class.settings
        if title is not None:
            settings = replace(settings, title=title.strip())
        return settings if out_of is None else replace(settings, out_of=out_of or None)

    def _store(self, settings: HandBackSettings) -> None:
        check_settings(settings)
        if settings != self._class.settings:
            save_settings(self._class.dataset, self._class.settings, settings)
            self._read_again()

    def _read_again(self) -> None:
        """Take in the stored feedback and settings. The scores stay as they were read."""
        self._class = self._class.with_stored_edits()

    def _answer(self, answer_id: Name, question_id: Name | None) -> Answer:
        name = cell_text(answer_id)
        answers = [
            answer
            for student in self._class.students
            for answer in student.answers
            if question_id is None or answer.question_id == cell_text(question_id)
        ]
        found = [answer for answer in answers if answer.answer_id == name]
        if not found:
            raise not_found("answer", name, [answer.answer_id for answer in answers])
        if len(found) > 1:
            raise SagError(f"Several questions have an answer “{name}”. Give its question_id.")
        return found[0]


def _questions_to_read(
    dataset: Dataset, reviews: Mapping[str, Review], find_ideas: bool | None
) -> list[str]:
    """Return the questions in whose answers to find ideas. Marks by hand need no download."""
    names = [] if find_ideas is False else questions_with_ideas(reviews)
    names = [n for n in names if not is_read(dataset, reviews[n].question, reviews[n].answers)]
    by_hand = [name for name in names if not (find_ideas or reviews[name].ungraded)]
    left_out = [name for name in by_hand if _needs_download(reviews[name].question)]
    if left_out:
        print_notes(
            f"You gave every score of question {listed(left_out)}, so no model was downloaded, "
            "and its feedback names only the ideas that you ticked. "
            f"{option_text('find_ideas')} downloads the models that find the others."
        )
    return [name for name in names if name not in left_out]


def _needs_download(question: Question) -> bool:
    """Return whether a model that reads the question's answers is not on this computer yet."""
    from huggingface_hub import try_to_load_from_cache

    models = models_for(question)
    return not all(
        Path(name).is_absolute()
        or Path(name).is_dir()
        or isinstance(try_to_load_from_cache(name, "config.json"), str)
        for name in filter(None, (models.encoder, models.entailment))
    )


def _read_answers(dataset: Dataset, questions: Sequence[Question]) -> None:
    """Compare the answers with their ideas. Totals need no model, so a lack of one is a note."""
    try:
        with progress_bar() as progress:
            for index, question in enumerate(questions):
                store_readings(dataset, question, progress.nth(index, len(questions)))
    except DownloadError as error:
        print_notes(f"The feedback names no ideas for answers that could not be read. {error}")


def _table_of(file: GradebookFile) -> Table:
    if not file.table:
        raise SagError(file.note)
    if file.note:
        print_notes(file.note)
    return file.table
