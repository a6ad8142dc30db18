"""Participants' pages in Japanese: every word, stored with the study."""

import errno
import html
import re
from dataclasses import replace
from string import Formatter

import pytest
from conftest import add, trained
from test_pages import keep_main_module, opened  # noqa: F401

from sag_core.errors import ConflictError, DiskError, SagError
from sag_core.explain.explainer import Explainer
from sag_core.formats.files.writing import Table
from sag_core.records import Span
from sag_core.store.database import schema
from sag_core.store.datasets import delete_dataset
from sag_core.studies import flow
from sag_core.studies.page_text import ENGLISH, PAGE_LANGUAGES, page_text
from sag_core.studies.protocol import Design
from sag_core.studies.registry import create_study, list_participants, list_studies
from sag_core.studies.setup import plan_study, with_highlights
from sag_core.studies.steps import QUESTIONNAIRES

JAPANESE = page_text("ja")
DESIGN = Design("annotation", (), 1, 1, "同意しますか。", 1, practice_answers=1, language="ja")


@pytest.fixture
def dataset(workspace):
    rows = [
        [f"{'水蒸気が冷える' if score else '水がもれる'}。その{n}", str(score), split]
        for score in (0, 1)
        for n, split in enumerate(["test", "test", "dev", "train"])
    ]
    return add(
        workspace,
        a_csv=Table(["text", "score", "split"], rows).to_csv(),
        q_csv="question_id,prompt,reference,reference2\nq1,なぜですか。,冷えるから。,凝結する。\n",
        r_csv="item,keyphrase\n変化,冷える\n",
    )[0]


def first_participant(dataset, design=DESIGN):
    return list_participants(create_study(dataset, "S", plan_study(dataset, design)))[0]


def finish(participant, screen):
    ratings = [3] * len(QUESTIONNAIRES.get(screen.kind, ()))
    score = 1 if screen.kind == "score" else None
    flow.finish_step(participant, screen.number, score=score, ratings=ratings)


def words_on(page):
    """All text of the page's headings, paragraphs, widgets and HTML."""
    kinds = ("title", "markdown", "caption", "error")
    texts = [element.value for kind in kinds for element in page.get(kind)]
    kinds = ("button", "button_group", "expander")
    texts += [element.label for kind in kinds for element in page.get(kind)]
    texts += [element.proto.text for element in page.get("progress")]
    texts += [element.proto.body for element in page.get("html")]
    markup = r"<(style|script)>.*?</\1>|<[^>]*>|:gray"
    return html.unescape(re.sub(markup, " ", " ".join(texts), flags=re.DOTALL))


@pytest.mark.parametrize("language", PAGE_LANGUAGES[1:])
def test_every_table_has_the_keys_and_placeholders_of_the_english_one(language):
    def placeholders(text):
        return {
            (section, key): {name for _, name, *_ in Formatter().parse(words) if name}
            for section, own in text.sections.items()
            for key, words in own.items()
        }

    assert placeholders(page_text(language)) == placeholders(ENGLISH)


def test_no_screen_of_either_study_has_an_english_word(dataset):
    run = trained(dataset, grader="regexp-rule")
    second = replace(DESIGN, kind="highlights", participants=2, method="rubric")
    second = replace(second, graders_an_answer=None, answers_each=2)
    protocol = with_highlights(plan_study(dataset, second, run), Explainer(dataset, run))
    seats = list_participants(create_study(dataset, "T", protocol))
    highlighted = next(seat for seat in seats if seat.seat.group == "highlighted")
    shown = {}
    for participant in (first_participant(dataset), highlighted):
        while screen := flow.open_screen(participant):
            if screen.kind not in shown:
                shown[screen.kind] = words_on(opened("", participant=participant.token))
            finish(participant, screen)
    shown["finished"] = words_on(opened("", participant=highlighted.token))
    assert len(shown) == 9
    assert {kind: re.findall("[A-Za-z]+", words) for kind, words in shown.items()} == {
        kind: [] for kind in shown
    }
    assert "模範解答2" in shown["materials"] and "0～1点です。" in shown["materials"]
    assert "とても難しい" in shown["before"] and "2件中0件" in shown["score"]


def test_errors_are_in_the_studys_language(dataset, monkeypatch):
    participant = first_participant(dataset)
    refusals = {"before": "すべての質問に回答", "score": "点数を選んで"}
    while (screen := flow.open_screen(participant)).kind != "annotate":
        if screen.kind in refusals:
            with pytest.raises(SagError, match=refusals[screen.kind]):
                flow.finish_step(participant, screen.number)
        finish(participant, screen)
    with pytest.raises(ConflictError, match="別のタブですでに完了"):
        flow.finish_step(participant, screen.number - 1, score=0)
    with pytest.raises(ConflictError, match="どちらを残すか"):
        flow.save_spans(participant, screen.number, [Span(0, 1)], seen=[Span(1, 2)])

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(DiskError, match=r"^保存できません.*full"):
        patch.setattr(flow, "write_response", fill_the_disk)
        flow.save_spans(participant, screen.number, [Span(0, 1)])
    delete_dataset(dataset)
    with pytest.raises(SagError, match=r"^このリンクは無効になりました。$"):
        flow.save_spans(participant, screen.number, [Span(0, 1)])
    assert JAPANESE("broken_link.text") in words_on(opened("", participant=participant.token))


def test_a_study_stored_with_no_language_is_in_english(dataset):
    first_participant(dataset)
    with dataset.changing() as connection:
        protocol = connection.execute(schema.studies.select()).one().protocol
        assert protocol["design"].pop("language") == "ja"
        connection.execute(schema.studies.update().values(protocol=protocol))
    assert list_participants(list_studies(dataset)[0])[0].text is ENGLISH
    with pytest.raises(SagError, match="do not come in “de”"):
        plan_study(dataset, replace(DESIGN, language="de"))


def test_the_consent_text_follows_the_language_until_it_is_edited(dataset):
    page = opened("studies", dataset=dataset.name)

    def consent_in(language):
        [choice] = [own for own in page.get("button_group") if "Language" in own.label]
        choice.set_value(language).run()
        return page.text_area[0].value

    assert page.text_area[0].value == JAPANESE("consent.default")
    assert consent_in("en") == ENGLISH("consent.default")
    page.text_area[0].set_value("Our own.").run()
    assert consent_in("ja") == "Our own."
