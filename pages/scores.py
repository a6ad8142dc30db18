import streamlit as st

from sag_core.analysis.quality import group_columns
from sag_core.results.scores import ScoreResults
from sag_core.ui.alignment.quotations import show_quotations
from sag_core.ui.common import forms, frame
from sag_core.ui.common.cache import cached_for_run, score_report
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.exhibits import show_long_table
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.compare.current_scores import choose_true_scores
from sag_core.ui.failed_calls import offer_retry
from sag_core.views.markup import tiles_html
from sag_core.views.provenance import run_provenance
from sag_core.views.scores import headline_tiles

context = frame.begin("Scores", "How well the grader agrees with people, on the test answers.")
[run] = choose_true_scores(context.run)
explainer = frame.explainer_of(context.dataset, run)
report = score_report(run)
if not report.pooled.n and not report.unscored:
    frame.empty(
        "These answers had no scores when the run was made. Upload some, and attach it again."
        if report.is_attached
        else "These answers had no scores at training. Upload some, and train again.",
        "data",
        "Upload scores",
    )


def cards_of(question_ids: tuple[str, ...] = (), group: str | None = None) -> Cards[ScoreResults]:
    results = ScoreResults(run, explainer, report, question_ids, group)
    return Cards(results, explainer.dataset, explainer.run, question_ids, group)


whole = cards_of()
st.container(border=True).html(tiles_html(headline_tiles(report)))
st.caption(
    escape_markdown(" ".join([cached_for_run(run_provenance, run).source(), *report.caveats]))
)
show_long_table(whole.exhibit("unscored"), "unscored")
offer_retry(context.run)
show_long_table(whole.exhibit("problems"), "problems")
if not report.pooled.n:
    frame.end()
names = list(run.record.questions)
chosen = []
if len(names) > 1:
    chosen = forms.multiselect(
        "Questions",
        names,
        key=f"scores of {run.id}",
        placeholder="All questions",
        label_visibility="collapsed",
    )
cards = cards_of(tuple(chosen)) if chosen else whole

cards.show("unseen")
cards.show_row("questions", "confusion", widths=[3, 2])
if len(names) > 1:  # for one question, the tiles say the same
    whole.show("overall")
cards.show("measures")
cards.show("raters")
cards.show_row("calibration", "checking")
if columns := cached_for_run(group_columns, run):
    label = "Check fairness by"
    if column := st.selectbox(
        label, columns, index=None, placeholder="A column of the answers", width=320
    ):
        cards_of(tuple(chosen), column).show("groups")

show_quotations(cards.results.quotations)
whole.wait_for_weights()
whole.show("items")
cards.show_rest(besides=["unscored", "problems", "overall", "items"])
