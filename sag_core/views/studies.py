"""Exhibits of a study's results."""

from dataclasses import replace

import plotly.graph_objects as go

from sag_core.metrics.permutation import GroupContrast
from sag_core.studies.results import Results
from sag_core.views.exhibit import BAR, GREY_BAR, Exhibit, chart, hover, whiskers, with_provenance
from sag_core.views.provenance import Provenance, dataset_provenance
from sag_core.views.tables import ResultTable
from sag_core.wording import plural


def study_provenance(results: Results) -> Provenance:
    """Return what a study's figures came from: its gradings, and the source of its highlights."""
    study, protocol = results.study, results.study.protocol
    details = {"Study": study.name}
    if protocol.run_name:
        details["Highlights"] = f"{protocol.design.method}, with the run “{protocol.run_name}”"
    everyone = results.participants
    waiting = sum(results.share_done(participant) < 1 for participant in everyone)
    unfinished = f"{waiting} of {plural(len(everyone), 'participant')} have not finished."
    provenance = dataset_provenance(study.dataset, plural(len(results.gradings), "grading"))
    return replace(provenance, revision=study.dataset_revision, details=details).noting(
        partial=[unfinished] if waiting else []
    )


def _basis(results: Results) -> str:
    """Sentences on how many gradings the figures rest on."""
    people = len({record.participant.id for record in results.gradings})
    interrupted = sum(record.response.was_interrupted for record in results.gradings)
    basis = f"From {plural(len(results.gradings), 'grading')} by {plural(people, 'participant')}."
    if interrupted:
        basis += f" The time leaves out {interrupted} that a reload interrupted."
    return " ".join([basis, *results.study.protocol.notes])


def grading_table(results: Results) -> Exhibit:
    """A table of the participants' accuracy and time in Study 1."""
    exhibit = Exhibit(
        "How the participants graded",
        f"Against the true scores; the 95% intervals resample participants. {_basis(results)}",
        table=ResultTable(
            ["Measure", "All participants"], [list(row) for row in results.overall().items()]
        ),
    )
    return with_provenance(exhibit, study_provenance(results))


def group_exhibits(results: Results) -> list[Exhibit]:
    """Table 3, and a chart each for its accuracy and its time."""
    contrasts = results.by_group()
    paired = results.time_paired_by_answer()
    table = Exhibit(
        "Table 3: grading with and without highlights",
        "p comes from regrouping the participants, since they are what was randomised; the 95% "
        "intervals resample them too. The paper's t-test of time, paired by answer, "
        f"{'is undefined' if paired is None else f'gives p = {paired:.3g}'}. {_basis(results)}",
        table=ResultTable(
            ["Measure", "Control", "Highlighted", "Difference", "p"],
            [[name, c.first, c.second, c.difference, c.p] for name, c in contrasts.items()],
        ),
    )
    kappas = {name: contrast for name, contrast in contrasts.items() if name.startswith("QWK")}
    times = {name: contrast for name, contrast in contrasts.items() if name not in kappas}
    exhibits = [
        table,
        _bars("Accuracy", "QWK", "Higher is closer to the true scores.", kappas),
        _bars("Time", "Seconds", "Lower is faster.", times),
    ]
    source = study_provenance(results)
    return [with_provenance(exhibit, source) for exhibit in exhibits]


def _bars(title: str, axis: str, reading: str, contrasts: dict[str, GroupContrast]) -> Exhibit:
    traces = [
        go.Bar(
            name=name,
            x=list(contrasts),
            y=[e.value for e in series],
            error_y=whiskers(series),
            marker_color=colour,
            **hover(series),
        )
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


def questionnaire_table(results: Results) -> Exhibit:
    exhibit = Exhibit(
        "Questionnaire",
        "Mean ratings from 1 to 5, with 95% intervals.",
        table=ResultTable(
            ["Asked", "Rating of", "Participants", "Mean"],
            [
                [
                    f"Before question {question_id}" if question_id else "After the task",
                    name,
                    mean.n,
                    mean,
                ]
                for (question_id, name), mean in results.questionnaire().items()
            ],
        ),
    )
    return with_provenance(exhibit, study_provenance(results))
