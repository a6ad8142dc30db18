"""Whose highlights Study 2 shows, and what its participants are told about them."""

from dataclasses import replace

import pytest
from conftest import KEYWORD, add, planted_files, trained
from test_pages import click, keep_main_module, opened  # noqa: F401  (a fixture)

from sag_core.explain.methods import METHODS
from sag_core.results.studies import StudyResults
from sag_core.studies import registry
from sag_core.studies.flow import finish_step, open_screen
from sag_core.studies.highlights import highlights_notice
from sag_core.studies.page_text import PAGE_LANGUAGES
from sag_core.studies.protocol import Design
from sag_core.studies.results import Responses
from sag_core.studies.setup import plan_study

DESIGN = Design("highlights", (), 3, 2, "I agree.", answers_each=6)
GRADER = {"en": "automatic grader", "ja": "自動採点システム"}


@pytest.fixture
def run(workspace):
    return trained(add(workspace, **planted_files())[0], grader="quick")


def notice_shown(study):
    participant = next(p for p in registry.list_participants(study) if p.seat.group != "control")
    page = opened("", participant=participant.token)
    page.button[0].click().run()
    return page.markdown[0].value


def test_the_default_highlights_of_a_quick_run_are_its_own(run):
    page = opened("studies")
    page.get("button_group")[0].set_value("highlights").run()
    next(one for one in page.number_input if one.label.startswith("Answers for")).set_value(6)
    click(page, "Create the study")
    [study] = registry.list_studies(run.dataset)
    assert study.protocol.design.method == "occlusion"
    for item in study.protocol.items:
        words = [item.answer.text[span.start : span.end] for span in item.highlights]
        assert (KEYWORD in words) == (KEYWORD in item.answer.text)
    assert "An automatic grader picked them" in notice_shown(study)


@pytest.mark.parametrize(("language", "rubric"), [("en", "the rubric"), ("ja", "採点基準")])
def test_participants_are_told_when_the_highlights_are_the_rubrics(run, language, rubric):
    design = replace(DESIGN, method="rubric", language=language)
    study = registry.create_study(run.dataset, "S", plan_study(run.dataset, design, run))
    notice = notice_shown(study)
    assert rubric in notice and GRADER[language] not in notice


@pytest.mark.parametrize("language", PAGE_LANGUAGES)
def test_only_a_graders_methods_are_called_a_graders(language):
    for name, method in METHODS.items():
        notice = highlights_notice(replace(DESIGN, method=name, language=language))
        assert (GRADER[language] in notice) == (method.kind == "grader")


@pytest.mark.parametrize("is_begun", [False, True])
def test_a_deleted_study_keeps_its_answers_out_of_study_2_once_it_was_begun(run, is_begun):
    first = plan_study(run.dataset, DESIGN, run)
    study = registry.create_study(run.dataset, "S", first)
    if is_begun:
        participant = registry.list_participants(study)[0]
        finish_step(participant, open_screen(participant).number)
    registry.delete_study(study)
    second = plan_study(run.dataset, DESIGN, run)
    assert sum(item in first.items for item in second.items) == (0 if is_begun else 6)


def test_a_studys_download_names_its_highlights_and_who_has_not_finished(run):
    protocol = replace(plan_study(run.dataset, DESIGN, run), run_name=run.name)
    study = registry.create_study(run.dataset, "S", protocol)
    stated = StudyResults(Responses(study)).exhibit("questionnaire").provenance.columns()
    assert stated["Highlights"] == "occlusion, with the run “run”"
    assert stated["Partial"] == "2 of 2 participants have not finished."
