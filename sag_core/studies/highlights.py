"""Where Study 2's highlights come from, and what participants are told about that."""

from sag_core.explain.methods import METHODS, highlighter_of, usual_methods
from sag_core.store.results.runs import Run
from sag_core.studies.page_text import page_text
from sag_core.studies.protocol import Design


def highlight_methods(run: Run | None) -> list[str]:
    """Return the methods that a study offers, the grader's own first. The first is the default."""
    names = usual_methods(run)
    if run and (highlighter := highlighter_of(run)) and highlighter.name not in names:
        names.append(highlighter.name)
    return sorted(names, key=lambda name: METHODS[name].kind != "grader")


def highlights_notice(design: Design) -> str:
    """Return what the highlighted group reads about its highlights, in the study's language."""
    method, text = METHODS[design.method], page_text(design.language)
    source = method.name if method.kind == "baseline" else method.kind
    return text("notice.text", source=text(f"highlight_sources.{source}"))
