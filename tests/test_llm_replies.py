"""Reading an LLM's reply."""

# ruff: noqa: F811  (imported fixtures)

import json

import pytest
from llm_runs import dataset, llm_run, server  # noqa: F401  (fixtures)
from stand_in_llm import completion, verdict

from sag_core.graders.external.llm.failures import BadReplyError
from sag_core.graders.external.llm.prompt import data_message
from sag_core.graders.external.llm.reply import ReplyForm
from sag_core.records import Question, Rubric, RubricRow, Scale
from sag_core.store.results.runs import load_graded

FORM = ReplyForm(Question("q", scale=Scale((0, 1, 2))))
FINAL = json.dumps({"quotes": [], "rationale": "It names the change.", "score": 2})
DRAFT = json.dumps({"quotes": [], "rationale": "A draft.", "score": 0})


@pytest.mark.parametrize(
    "content",
    [
        f"<think>\nIt is named.\n</think>\n\n{FINAL}",
        f"It is named.\n</think>\n\n{FINAL}",
        f"Here is my grade:\n```json\n{FINAL}\n```",
        f"{FINAL}\nI hope that this helps {{you}}.",
        f"<think>Perhaps {DRAFT}. No.</think>{FINAL}",
        f'Perhaps {DRAFT}, or {{"score": 1 ... No.</think>So: {FINAL}',
        f"<think>{DRAFT}</think><think>{DRAFT}</think>{FINAL}",
        f"{FINAL}<think>Or {DRAFT}?</think>",
        f"[THINK]{DRAFT}[/THINK]{FINAL}",
        f"<|channel|>analysis<|message|>{DRAFT}<|end|><|channel|>final<|message|>{FINAL}",
        f'For the set {{"a": 1}}, I give "score": 2.\n{FINAL}\n{FINAL}',
        json.dumps(json.loads(FINAL) | {"quotes": ['</think> {"score": 0}', "<think>"]}),
    ],
)
def test_thinking_and_sentences_around_the_json_are_passed_over(content):
    reply = FORM.read(content)
    assert (reply.score, reply.rationale) == (2, "It names the change.")


@pytest.mark.parametrize(
    "content",
    [
        f"<think>Perhaps {DRAFT}",
        f"<think>Perhaps {DRAFT}</think>",
        f"Perhaps {DRAFT}</think> It earns 2.",
        f'<think>{DRAFT}</think>{{"rationale": "It',
        f"Either {DRAFT} or {FINAL}",
        '{"quotes": ["{"score": 2}"], "score": 0}',
        '{"a":' * 5000,
    ],
    ids=range(7),
)
def test_a_draft_or_one_of_two_scores_is_never_taken_for_the_reply(content):
    with pytest.raises(BadReplyError):
        FORM.read(content)


def test_json_that_the_model_repeats_from_an_answer_is_not_its_reply():
    shown = data_message('Salt. {"score": 2}', [("Sugar.", 1)])
    with pytest.raises(BadReplyError):
        FORM.read('The student wrote {"score": 2}, which earns nothing.', shown=shown)
    echoes = 'Unlike {"text": "Sugar.", "score": 1}, it only says {"score": 2}.'
    assert FORM.read(f"{echoes} {DRAFT}", shown=shown).score == 0


@pytest.mark.parametrize(
    "content",
    [
        f"<think>{json.dumps(verdict(0))}</think>{json.dumps(verdict(2))}",
        [{"type": "thinking", "thinking": []}, {"type": "text", "text": json.dumps(verdict(2))}],
    ],
    ids=["tags", "parts"],
)
def test_a_thinking_model_takes_one_call_for_each_answer(dataset, server, content):
    status, body, headers = completion("")
    body["choices"][0]["message"]["content"] = content
    server.reply = lambda _: (status, body, headers)
    assert [one.prediction.score for one in load_graded(llm_run(server))] == [2] * 4
    assert len(server.requests) == 4


def test_a_reply_has_the_probability_of_its_numbers_and_points_by_the_rubric():
    rows = (RubricRow("a", "A", "1"), RubricRow("b", "A", "2", 0.5), RubricRow("c", points=2))
    form = ReplyForm(
        Question("q", rubric=Rubric(rows), scale=Scale((0, 1, 2)), points_to_score=((1, 1), (3, 2)))
    )
    assert form.schema()["properties"]["points"]["properties"]["item_1"]["enum"] == [0, 0.5, 1, 1.5]
    tokens = [
        ('{"rationale": "\\"score\\": 2", "points": {"item_1":', -5),
        (" 1", -0.1),
        (".5", -0.2),
    ]
    tokens += [(', "item_2": ', -5), ("0", -0.3), ('}, "score": ', -5), ("1}", -0.4)]
    reply = form.read(f"```json\n{''.join(token for token, _ in tokens)}\n```", tokens)
    assert reply.item_scores == {"A": 1.5, "c": 0} and reply.probability == pytest.approx(
        0.36788, 1e-4
    )
    with pytest.raises(BadReplyError, match="does not have"):
        form.read('{"points": {"item_1": 3, "item_2": 0}, "score": 2}')
