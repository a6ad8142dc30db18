"""Models that were made with transformers alone, from the Train page to Compare."""

import re

import peft
import pytest
import torch
import transformers
from browsing import choose, double_click, enter, field, server, type_and_click, visit
from conftest import KEYWORD, add, environment, planted_files
from playwright.sync_api import expect
from tiny_language_models import load, plain_probabilities, saved_language_model
from tiny_models import saved_classifier

from sag_core.explain.explainer import Explainer
from sag_core.explain.integrated import is_complete
from sag_core.store.datasets import load_answers
from sag_core.store.jobs import list_jobs
from sag_core.store.results.runs import get_run, load_graded


def train_outside(folder, answers):
    """Fit a classifier whose second label means full marks."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = tokenizer([answer.text for answer in answers], padding=True, return_tensors="pt")
    labels = torch.tensor([int(answer.score == 2) for answer in answers])
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(60):
        optimizer.zero_grad()
        model(**inputs, labels=labels).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)


def test_from_the_page_to_compare(browser, workspace, tmp_path, tiny_encoder):
    dataset, _ = add(workspace, **planted_files(120, 4))
    folder = saved_classifier(tmp_path / "theirs", labels=["LABEL_0", "LABEL_1"])
    train_outside(folder, [answer for answer in load_answers(dataset) if answer.split == "train"])
    with server(environment(workspace.home, tiny_encoder)) as address:
        page = visit(browser, f"{address}/train")
        page.get_by_role("tab", name="Attach your own").click()
        page.get_by_text("A model", exact=True).click()
        enter(page, "Model", tmp_path / "absent")
        expect(page.get_by_role("alert")).to_contain_text("There is no folder")
        enter(page, "Model", folder)
        expect(page.get_by_text("Choose a score for each of the model's labels.")).to_be_visible()
        for label, score in (("0", "0"), ("1", "2")):
            choose(page, re.compile(f"Score for LABEL.?_{label}"), re.compile(f"^{score}$"))
        expect(page.get_by_text("The model will score 4 answers.")).to_be_visible()
        enter(page, "Run name", "model")
        double_click(page, re.compile("Attach$"))
        expect(page.get_by_text("LABEL_0 = 0, LABEL_1 = 2").last).to_be_visible()
        assert sum(job.kind == "train" for job in list_jobs(dataset)) <= 1
        graded = load_graded(get_run(workspace, "model"))
        assert [own.prediction.score for own in graded] == [0, 2, 0, 2]

        page.goto(f"{address}/compare?run=model&answer=a1")
        for method in ("Attention", "Integrated Gradients"):
            row = page.locator(".sag-row", has=page.locator(".sag-label b", has_text=method))
            expect(row.locator(".sag-word", has_text=KEYWORD)).to_be_visible()
        word = row.locator(".sag-word", has_text=KEYWORD)
        word.hover()
        shown = word.evaluate("w => getComputedStyle(w, '::after').content")
        assert re.fullmatch(r'"\+\d\.\d{3} · selected"', shown)


def test_a_language_model_from_the_page_to_compare(browser, workspace, tmp_path, tiny_encoder):
    dataset, _ = add(workspace, **planted_files(8, 4))
    base, adapter = saved_language_model(tmp_path / "base"), tmp_path / "adapter"
    model, tokenizer = load(base)
    lora = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    peft.get_peft_model(model, lora).save_pretrained(adapter)
    moved = base.rename(tmp_path / "moved")
    regressor = saved_classifier(tmp_path / "regressor", labels=["LABEL_0"])
    prompt = "{question}\nAnswer: {answer}\nScore it."
    with server(environment(workspace.home, tiny_encoder)) as address:
        page = visit(browser, f"{address}/train")
        page.get_by_role("tab", name="Attach your own").click()
        page.get_by_text("A model", exact=True).click()
        attach = page.get_by_role("button", name=re.compile("Attach$"))
        enter(page, "Model", regressor)
        type_and_click(page, {"Its outputs for the lowest and the highest score": "1,1"}, attach)
        expect(page.get_by_text("must be two different numbers").first).to_be_visible()
        enter(page, "Model", adapter)
        expect(page.get_by_text("could not be read").first).to_be_visible()
        enter(page, "Base", moved)
        expect(field(page, "Prompt")).to_have_value(re.compile("^You grade"))
        page.get_by_text("More settings").filter(visible=True).click()
        type_and_click(page, {"Prompt": prompt, "Max length": 200, "Run name": "mine"}, attach)
        expect(page.get_by_text("The model reads 200 tokens at most").last).to_be_visible()
        graded = load_graded(get_run(workspace, "mine"))
        assert len(graded) == 4
        for one in graded:
            message = prompt.format(question="The cell?", answer=one.answer.text)
            text = tokenizer.apply_chat_template(
                [{"role": "user", "content": message}], tokenize=False, add_generation_prompt=True
            )
            expected = plain_probabilities(model, tokenizer, text, ["0", "1", "2"])
            assert one.prediction.probabilities == pytest.approx(expected, abs=1e-4)

        page.goto(f"{address}/compare?run=mine&answer=a1")
        for method in ("Attention", "Integrated Gradients"):
            row = page.locator(".sag-row", has=page.locator(".sag-label b", has_text=method))
            expect(row.locator(".sag-word", has_text=KEYWORD)).to_be_visible()
        expect(page.get_by_text("Not complete")).to_have_count(0)
    explainer = Explainer(dataset, get_run(workspace, "mine"))
    [case] = [case for case in explainer.cases() if case.answer.answer_id == "a1"]
    [shown] = explainer.explain("integrated-gradients", [case])  # as the page's job stored it
    change = case.graded.prediction.value - shown.detail["baseline_score"]
    assert abs(change) > 0.02 and is_complete(sum(shown.weights) - change, change)
