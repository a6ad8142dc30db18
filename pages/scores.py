import streamlit as st

from sag_core.analysis import quality
from sag_core.analysis.items import evaluate_items, justified_cases
from sag_core.analysis.review_gain import checking_curve
from sag_core.analysis.scores import confusion_matrix
from sag_core.store.results.runs import load_unscored
from sag_core.training.attaching import load_problems
from sag_core.ui.alignment.quotations import show_quotations
from sag_core.ui.common import forms, frame, jobs
from sag_core.ui.common.cache import cached_for_run, score_report
from sag_core.ui.common.exhibits import show, show_long_table
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.compare.current_scores import choose_true_scores
from sag_core.ui.failed_calls import offer_retry
from sag_core.views import quality as quality_views
from sag_core.views import scores
from sag_core.views.attaching import problems_table, unscored_table
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.markup import tiles_html
from sag_core.views.provenance import recipe_provenance, run_provenance

context = frame.begin("Scores", "How well the grader agrees with people, on the test answers.")
[run] = choose_true_scores(context.run)
explainer = frame.explainer_of(context.dataset, run)
report, overall = score_report(run), cached_for_run(run_provenance, run)
if not report.pooled.n and not report.unscored:
    frame.empty(
        "These answers had no scores when the run was made. Upload some, and attach it again."
        if report.is_attached
        else "These answers had no scores at training. Upload some, and train again.",
        "data",
        "Upload scores",
    )

st.container(border=True).html(tiles_html(scores.headline_tiles(report)))
st.caption(escape_markdown(" ".join([overall.source(), *report.caveats])))
if unscored := cached_for_run(load_unscored, run):
    show_long_table(with_provenance(unscored_table(unscored), overall), "unscored")
offer_retry(context.run)
if problems := load_problems(run):
    show_long_table(with_provenance(problems_table(problems), recipe_provenance(run)), "problems")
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


def show_chosen(exhibit: Exhibit) -> None:
    show(with_provenance(exhibit, cached_for_run(run_provenance, run, tuple(chosen))))


if unseen := cached_for_run(quality.seen_and_unseen, run, tuple(chosen)):
    show_chosen(quality_views.unseen_table(unseen))
left, right = st.columns([3, 2])
with left:
    show_chosen(
        scores.qwk_by_question([q for q in report.questions if q.question_id in (chosen or names)])
    )
with right:
    show_chosen(scores.confusion_chart(*confusion_matrix(run, chosen)))
if len(names) > 1:
    show(with_provenance(scores.score_summary(report), overall))

question_ids = tuple(chosen)
show_chosen(quality_views.quality_table(cached_for_run(quality.overall_quality, run, question_ids)))
if bins := cached_for_run(quality.confidence_bins, run, question_ids):
    left, right = st.columns(2)
    with left:
        show_chosen(quality_views.calibration_chart(bins))
    with right:
        show_chosen(quality_views.checking_chart(cached_for_run(checking_curve, run, question_ids)))
if columns := cached_for_run(quality.group_columns, run):
    label = "Check fairness by"
    if column := st.selectbox(
        label, columns, index=None, placeholder="A column of the answers", width=320
    ):
        groups = cached_for_run(quality.quality_by_group, run, column, question_ids)
        show_chosen(quality_views.group_table(column, groups))

show_quotations(explainer, chosen)
if cases := justified_cases(explainer):
    jobs.wait_for_weights(explainer, ["justification"], cases)
if items := evaluate_items(explainer):
    show(with_provenance(scores.item_table(items, explainer.reference().title), overall))
