"""The results of the Studies page: how the participants graded, and what they thought."""

from dataclasses import dataclass, replace
from functools import cached_property

from sag_core.metrics.permutation import GroupContrast
from sag_core.results.result_set import ResultSet
from sag_core.studies.results import Responses
from sag_core.views.exhibit import BAR, GREY_BAR, Exhibit, bars, chart
from sag_core.views.provenance import Provenance, dataset_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural


@dataclass
class StudyResults(ResultSet):
    """The results of a study so far."""

    responses: Responses

    @cached_property
    def provenance(self) -> Provenance:
        responses, study = self.responses, self.responses.study
        protocol, details = study.protocol, {"Study": study.name}
        if protocol.run_name:
            details["Highlights"] = f"{protocol.design.method}, with the run “{protocol.run_name}”"
        everyone = plural(len(responses.participants), "participant")
        found = dataset_provenance(study.dataset, plural(len(responses.gradings), "grading"))
        return replace(found, revision=study.dataset_revision, details=details).noting(
            partial=[f"{self.waiting} of {everyone} have not finished."] if self.waiting else []
        )

    @cached_property
    def waiting(self) -> int:
        """How many participants have not finished."""
        return sum(self.responses.share_done(one) < 1 for one in self.responses.participants)

    @cached_property
    def contrasts(self) -> dict[str, GroupContrast]:
        return self.responses.by_group()

    def has_one_group(self) -> bool:
        """Return whether there are gradings, from a study in which everyone annotates."""
        kind = self.responses.study.protocol.design.kind
        return bool(self.responses.gradings) and kind == "annotation"

    def has_two_groups(self) -> bool:
        """Return whether there are gradings, from a study with and without highlights."""
        return bool(self.responses.gradings) and not self.has_one_group()


def _basis(responses: Responses) -> str:
    """Return sentences on how many gradings the figures rest on."""
    gradings = responses.gradings
    people = len({record.participant.id for record in gradings})
    basis = f"From {plural(len(gradings), 'grading')} by {plural(people, 'participant')}."
    if interrupted := sum(record.response.was_interrupted for record in gradings):
        basis += f" The time leaves out {interrupted} that a reload interrupted."
    return " ".join([basis, *responses.study.protocol.notes])


@StudyResults.declare("participants", section="Participants", is_main=True)
def participants_table(results: StudyResults) -> Exhibit:
    """Return a table of each participant's progress, without their links."""
    responses = results.responses
    rows: list[list[Cell]] = [[p.code, responses.share_done(p)] for p in responses.participants]
    caption = "The figures change until every participant has finished."
    return Exhibit("Participants", caption, table=ResultTable(["Participant", "Share done"], rows))


@StudyResults.declare("grading", when=StudyResults.has_one_group, is_main=True)
def grading_table(results: StudyResults) -> Exhibit:
    """Return a table of the participants' accuracy and time in Study 1."""
    responses = results.responses
    return Exhibit(
        "How the participants graded",
        f"Against the true scores; the 95% intervals resample participants. {_basis(responses)}",
        table=ResultTable(["Measure", "All participants"], list(responses.overall().items())),
    )


@StudyResults.declare("table-3", when=StudyResults.has_two_groups, is_main=True)
def groups_table(results: StudyResults) -> Exhibit:
    """Return Table 3 of Zeng et al.: accuracy and time with and without highlights."""
    responses, contrasts = results.responses, results.contrasts
    paired = responses.time_paired_by_answer()
    return Exhibit(
        "Table 3: grading with and without highlights",
        "p comes from regrouping the participants, since they are what was randomised; the 95% "
        "intervals resample them too. The paper's t-test of time, paired by answer, "
        f"{'is undefined' if paired is None else f'gives p = {paired:.3g}'}. {_basis(responses)}",
        table=ResultTable(
            ["Measure", "Control", "Highlighted", "Difference", "p"],
            [[name, c.first, c.second, c.difference, c.p] for name, c in contrasts.items()],
        ),
    )


@StudyResults.declare("accuracy", when=StudyResults.has_two_groups)
def accuracy_chart(results: StudyResults) -> Exhibit:
    """Return a bar chart of each group's QWK."""
    kappas = {name: c for name, c in results.contrasts.items() if name.startswith("QWK")}
    return _groups_chart("Accuracy", "QWK", "Higher is closer to the true scores.", kappas)


@StudyResults.declare("time", when=StudyResults.has_two_groups)
def time_chart(results: StudyResults) -> Exhibit:
    """Return a bar chart of the seconds that each group took."""
    times = {name: c for name, c in results.contrasts.items() if not name.startswith("QWK")}
    return _groups_chart("Time", "Seconds", "Lower is faster.", times)


def _groups_chart(
    title: str, axis: str, reading: str, contrasts: dict[str, GroupContrast]
) -> Exhibit:
    traces = [
        bars(name, list(contrasts), series, colour)
        for name, colour, series in (
            ("Control", GREY_BAR, [contrast.first for contrast in contrasts.values()]),
            ("Highlighted", BAR, [contrast.second for contrast in contrasts.values()]),
        )
    ]
    return Exhibit(
        title,
        f"{reading} Whiskers are 95% intervals.",
        chart(traces, {}, {"title": axis}, height=280, bargap=0.45),
    )


@StudyResults.declare(
    "questionnaire", when=lambda results: results.responses.questionnaire(), is_main=True
)
def questionnaire_table(results: StudyResults) -> Exhibit:
    """Return a table of the participants' mean ratings."""
    rows: list[list[Cell]] = [
        [f"Before question {question_id}" if question_id else "After the task", name, mean.n, mean]
        for (question_id, name), mean in results.responses.questionnaire().items()
    ]
    table = ResultTable(["Asked", "Rating of", "Participants", "Mean"], rows)
    return Exhibit("Questionnaire", "Mean ratings from 1 to 5, with 95% intervals.", table=table)


@StudyResults.declare("records", section="Participants")
def records_table(results: StudyResults) -> Exhibit:
    """Return a table with a row for each response."""
    raw = results.responses.raw_table()
    return Exhibit("Raw records", "", table=ResultTable(raw.header, raw.rows))
