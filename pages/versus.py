from sag_core.errors import SagError
from sag_core.ui.common import frame
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.compared_runs import compared_runs, leaderboard_of
from sag_core.ui.common.exhibits import show_verdict
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.compare.current_scores import choose_true_scores
from sag_core.ui.versus import sections

context = frame.begin("Graders", "Which grader should you use? All are held to the same answers.")
if context.dataset and not context.runs:
    frame.empty(
        "Train some graders, or attach a file of their outputs, to compare them here.",
        "train",
        "Train a grader",
    )
by = sections.choose_graders(context)
runs = choose_true_scores(*compared_runs(context.runs))
try:
    results = leaderboard_of(runs, by)
except SagError as error:
    frame.empty(escape_markdown(str(error)))
show_verdict(results.verdict(), results.provenance.warnings())
sections.show_sections(Cards(results, runs, by))
