"""One answer under every method and annotator, drawn for a notebook."""

from html import escape
from os import PathLike
from pathlib import Path

import pandas as pd

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.analysis.available_methods import default_methods
from sag_core.analysis.comparison import (
    Comparison,
    compare,
    tested_cases,
    untested_cases,
    why_no_prediction,
)
from sag_core.analysis.what_if import what_if
from sag_core.api.arguments import Name, Names, as_names, one_question
from sag_core.api.files import save_files
from sag_core.api.frames import cell_text, records_frame
from sag_core.api.messages import progress_bar
from sag_core.api.results import notebook_html
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.methods import METHODS, chosen_methods, fits
from sag_core.store.handle import not_found
from sag_core.training.grading import why_not_callable
from sag_core.views.alignment_provenance import comparison_provenance
from sag_core.views.latex import latex_label
from sag_core.views.markup import prose_html, tiles_html, tiles_in_run
from sag_core.views.paper.answers import PrintedAnswer
from sag_core.views.paper.drawing import DRAWN_FORMATS, Drawing, draw
from sag_core.views.paper.page import pixels
from sag_core.views.rows import describe_figures, rows_html
from sag_core.views.saving import checked_formats


class AnswerComparison:
    """One answer's words as each method and annotator sees them. It draws itself in a notebook.

    Attributes:
        provenance: The run and the answer that it came from, and whether it is out of date.

    Example:
        >>> comparison = run.compare("17")
        >>> comparison.table()
        >>> comparison.save("answer.pdf")
    """

    def __init__(
        self, explainer: Explainer, comparison: Comparison, *, heat: bool = True, note: str = ""
    ) -> None:
        self._comparison, self._heat = comparison, heat
        self._tiles = tiles_in_run(explainer, comparison.case)
        self.provenance = comparison_provenance(explainer, comparison)
        self._note = " ".join(filter(None, [note, *self.provenance.lines()]))

    def table(self) -> pd.DataFrame:
        """Return each method's and annotator's selected words, with their Jaccard and F1."""
        words = self._comparison.case.passage.words
        frame = records_frame(
            {
                "row": row.title,
                "kind": row.kind,
                "jaccard": row.jaccard,
                "f1": row.f1,
                "selected": [words[index].text for index in sorted(row.selected)],
            }
            for row in self._comparison.rows
        )
        frame.attrs["provenance"] = self.provenance.as_json()
        return frame

    def overlaps(self) -> pd.DataFrame:
        """Return the Jaccard of each two rows' selected words."""
        titles, overlaps = self._comparison.overlaps()
        frame = pd.DataFrame(overlaps, index=titles, columns=titles, dtype=float)
        frame.attrs["provenance"] = self.provenance.as_json()
        return frame

    def to_html(self) -> str:
        """Return the drawing as HTML, with its styles."""
        comparison = self._comparison
        question, text = comparison.case.question, comparison.case.answer.text
        blocks = [
            prose_html("Question", question.prompt, question.language) if question.prompt else "",
            tiles_html(self._tiles),
            rows_html(comparison, heat=self._heat, scored=bool(comparison.marked)),
            "" if comparison.rows else prose_html("Answer", text, question.language),
            f'<p class="sag-footnote">{escape(self._note)}</p>',
        ]
        return notebook_html("".join(f'<div class="sag-block">{b}</div>' for b in blocks if b))

    def to_bytes(self, file_format: str, *, width: float | None = None) -> bytes:
        """Return what `save` writes for one of the formats `pdf`, `svg`, `tex` and `html`."""
        [chosen] = checked_formats([file_format], [*DRAWN_FORMATS, "tex", "html"], width)
        if chosen == "html":
            return f'<!doctype html><meta charset="utf-8">{self.to_html()}'.encode()
        warnings = self.provenance.warnings()
        printed = PrintedAnswer(self._comparison, self._scores(), warnings, self._heat)
        if chosen == "tex":
            label = latex_label(f"answer {' '.join(self._comparison.case.answer.key)}")
            return printed.to_latex(self._note, label).encode()
        drawing = Drawing(printed.to_html(), pixels(width), self._note)
        return draw({"answer": drawing}, [chosen])[f"answer.{chosen}"]

    def save(self, file: str | PathLike[str], *, width: float | None = None) -> Path:
        """Write the highlighted answer to a file, and return its path.

        Args:
            file: Its name ends in `.pdf` or `.svg`, which need Chrome, in `.tex` or in `.html`.
            width: Of a PDF or an SVG, in inches. By default 3.3, which is a paper's column.
        """
        path = Path(file)
        return save_files(path.parent, {path.name: self.to_bytes(path.suffix, width=width)})[0]

    def _scores(self) -> str:
        return ", ".join(f"{label}: {figure}" for label, figure, _ in self._tiles)

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        case = self._comparison.case
        rows = []
        for row in self._comparison.rows:
            figures = {"Jaccard": row.jaccard, "F1": row.f1}
            known = ", ".join(f"{name} {x:.2f}" for name, x in figures.items() if x is not None)
            title = f"{row.title} ({known})" if known else row.title
            words = ", ".join(case.passage.words[index].text for index in sorted(row.selected))
            rows.append(f"  {title}: {words or 'no words'}")
        return "\n".join(filter(None, [case.answer.text, self._scores(), *rows, self._note]))


def compare_answer(
    explainer: Explainer,
    answer_id: Name,
    question_id: Name | None,
    method: Names,
    *,
    text: str | None = None,
    heat: bool = True,
) -> AnswerComparison:
    """Compute the weights of a stored answer, or of `text` in its place, and compare them."""
    case = _find_case(explainer, cell_text(answer_id), question_id)
    run, named = explainer.run, as_names(method)
    methods = chosen_methods(named, run) if named else default_methods(explainer, run)
    marked_by = [kind for kind in ("human", "model") if explainer.gold(kind).of(case)]
    kinds = marked_by or explainer.gold_kinds([case.answer.question_id])
    alignment = Alignment(explainer, AlignOptions(kinds[0]))
    if text is not None:
        edited = what_if(alignment, case, text, methods, explainer.dataset.workspace)
        note = "An edited answer. Nothing is stored."
        return AnswerComparison(explainer, edited, heat=heat, note=note)
    note = ""
    if not case.graded:
        methods = [name for name in methods if fits(METHODS[name], None)]
    if run and not case.graded:
        note = why_no_prediction(explainer, case)
    reason = why_not_callable(run) if run and not named else ""
    if reason and (missing := [name for name in methods if explainer.missing(name, [case])]):
        methods = [name for name in methods if name not in missing]
        note = f"Not computed: {', '.join(missing)}. {reason}"
    if case.graded:
        explainer.require_calls(methods, [case])
        with progress_bar() as progress:
            for index, name in enumerate(methods):
                explainer.compute(name, [case], progress.nth(index, len(methods)))
    comparison = compare(alignment, case, methods)
    if comparison.marked:
        note += f" {describe_figures(comparison)}"
    return AnswerComparison(explainer, comparison, heat=heat, note=note.strip())


def _find_case(explainer: Explainer, answer_id: str, question_id: Name | None) -> Case:
    names = [name for name in explainer.questions if not explainer.run or explainer.grades(name)]
    if question_id is not None:
        names = [one_question(question_id, names)]
    cases = [*tested_cases(explainer, names), *untested_cases(explainer, names)]
    found = [case for case in cases if case.answer.answer_id == answer_id]
    if not found:
        raise not_found("answer", answer_id, [case.answer.answer_id for case in cases])
    if len(found) > 1:
        raise SagError(
            f"{len(found)} questions have an answer “{answer_id}”. Name the one that you mean."
        )
    return found[0]
