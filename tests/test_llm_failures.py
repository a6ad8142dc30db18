"""The LLM grader, against a server that fails in the words that providers use."""

# ruff: noqa: F811  (imported fixtures)

import threading
import time
import traceback
from collections import Counter

import pytest
from conftest import add
from llm_runs import KEY, dataset, graded, llm_run, server  # noqa: F401  (fixtures)
from stand_in_llm import by_keyword, completion, data_of, error, verdict

from sag_core.common import rate_limits
from sag_core.errors import SagError
from sag_core.graders.external.llm.completion import read_completion
from sag_core.graders.external.llm.failures import DeclinedError
from sag_core.records import NoScore
from sag_core.store.disk.cache import cache_folder
from sag_core.store.results.runs import list_runs, load_graded, load_unscored

AZURE_FILTER = error(
    400,
    "The response was filtered due to the prompt triggering Azure OpenAI's content management "
    "policy.",
    code="content_filter",
    param="prompt",
)
OPENAI_CUT_OFF = error(
    400, "Could not finish the message because max_tokens or model output limit was reached."
)


def gemini(status, message):
    """Gemini's errors come in a list, and without a Retry-After."""
    return status, [{"error": {"code": status, "message": message}}], {}


def add_test_answers(workspace, texts, **files):
    rows = "".join(f"{number},{text},{number % 2 * 2},test\n" for number, text in enumerate(texts))
    files = {"questions_csv": "question_id,prompt,max_score\nq1,Why?,2\n"} | files
    return add(workspace, answers_csv=f"answer_id,text,score,split\n{rows}", **files)[0]


def scores(results):
    return [None if isinstance(result, NoScore) else result.score for result in results]


FAILURES = {
    "error (500)": (error(500), 3),
    "error (400)": (error(400, "Unheard of."), 1),
    "too long": (error(400, "max_tokens is over the context length"), 1),
    "too long for": (error(429, "Request too large for m on tokens per min (TPM)."), 1),
    "content filter": (AZURE_FILTER, 1),
    "refused": (completion(None, refusal="I cannot."), 1),
    "refused to": (completion(verdict(2), "content_filter"), 1),
    "refused to grade": ((200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}, {}), 1),
    "cut off": (completion(verdict(2), "length"), 2),
    "cut off at": (OPENAI_CUT_OFF, 2),
    "not the JSON": (completion("I would give it 2."), 3),
    "not the JSON that": (completion({"score": True}), 3),
    "error (200): “<html>”": ((200, "<html>", {}), 3),
    "error (502): “Gone.”": (error(200, "Gone.", code=502), 3),
    "not on the scale": (completion(verdict(7)), 3),
    "do not add up": (completion(verdict(2) | {"points": {"item_1": 0}}), 3),
}


def test_a_failure_is_tried_again_or_left_for_a_person_and_is_never_cached(dataset, server):
    run = llm_run(server, parallel=1)
    for number, (reason, (failure, tries)) in enumerate(FAILURES.items()):
        bad, good = f"Bad {number}.", f"Good {number} osmosis."
        server.requests.clear()
        server.reply = lambda r, bad=bad, failure=failure: (
            failure if data_of(r)["answer"] == bad else by_keyword(r)
        )
        scored, failed = graded(run, good, bad)
        assert scored.score == 2 and reason in failed.reason
        assert len(server.requests) == 1 + tries
        server.reply = by_keyword
        assert scores(graded(run, good, bad)) == [2, 0] and len(server.requests) == 2 + tries


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (error(200, "Upstream is down."), "Upstream is down."),
        (error(200, "Unsupported parameter: seed"), "Unsupported parameter"),
        ((200, {"choices": None}, {}), "answered with an error"),
        (completion("Two, I think."), "not the JSON"),
        (completion("<think>", "length"), "cut off"),
    ],
)
def test_a_server_with_no_valid_reply_gets_no_more_calls_than_agreed_and_makes_no_run(
    workspace, server, sag, reply, reason, count
):
    data = add_test_answers(workspace, [f"Answer {number}" for number in range(count)])
    server.reply = lambda _: reply
    command = ("train", "d", "--grader", "llm", "--endpoint", server.url, "--model", "m", "--yes")
    assert reason in sag(*command, fails=True)
    assert 0 < len(server.requests) <= min(count, 30) and list_runs(data) == []
    assert list(cache_folder(data.workspace, data.id).glob("*.json")) == []


def test_blank_answers_do_not_make_a_run_of_failures_worth_saving(workspace, server):
    data = add_test_answers(workspace, ["", "salt", "sugar"])
    server.reply = lambda _: AZURE_FILTER
    with pytest.raises(SagError, match=r"No run was saved.*content filter"):
        llm_run(server)
    assert list_runs(data) == []


@pytest.mark.parametrize("parallel", [1, 4])
def test_only_valid_replies_earn_repeats_and_the_calls_at_most_double(dataset, server, parallel):
    run, tries = llm_run(server, parallel=parallel), Counter()

    def right_when_told(request):
        is_told = "rejected. The reply was not the JSON" in request["messages"][0]["content"]
        return by_keyword(request) if is_told else completion("Two.")

    def right_the_third_time(request):
        tries[text := data_of(request)["answer"]] += 1
        return by_keyword(request) if tries[text] == 3 or text == "c0" else completion("Two.")

    def right_once(request):
        return completion("Two.") if server.requests[1:] else by_keyword(request)

    def ask(prefix, reply):
        server.requests.clear()
        server.reply = reply
        return scores(graded(run, *(f"{prefix}{number}" for number in range(6))))

    assert ask("a", right_when_told) == [0] * 6 and len(server.requests) == 12
    assert ask("b", right_once) == [0] + [None] * 5 and len(server.requests) == 6 + 2
    assert None in ask("c", right_the_third_time) and len(server.requests) <= 12


def test_a_first_answer_that_always_fails_costs_no_other_its_score(dataset, server):
    run = llm_run(server)
    server.reply = lambda r: completion("?") if "odd" in data_of(r)["answer"] else by_keyword(r)
    assert scores(graded(run, "odd", "osmosis", "salt")) == [None, 2, 0]


def test_a_later_try_says_what_was_wrong_with_the_last_reply(dataset, server):
    run = llm_run(server)
    server.reply = lambda _: completion(verdict(7))
    assert scores(graded(run, "New.")) == [None]
    graded(run, "New.")
    assert "7, is not on the scale" in server.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize("cut_off", [OPENAI_CUT_OFF, completion("<think>Hm", "length")])
def test_a_model_that_is_cut_off_gets_more_tokens_from_then_on(dataset, server, cut_off):
    server.reply = lambda r: by_keyword(r) if r["max_tokens"] > 3000 else cut_off
    assert len(load_graded(llm_run(server, parallel=1))) == 4
    assert [request["max_tokens"] for request in server.requests] == [1000] + [4000] * 4


@pytest.mark.parametrize("failure", [AZURE_FILTER, error(400, "The prompt is too long.")])
def test_answers_that_are_declined_stop_neither_this_run_nor_a_later_one(
    workspace, server, failure
):
    add_test_answers(workspace, [*(f"rude {number}" for number in range(12)), "osmosis", "salt"])
    server.reply = lambda r: failure if "rude" in data_of(r)["answer"] else completion({"score": 2})
    for name in ("first", "later"):
        run = llm_run(server, name, reuse=False)
        assert (len(load_graded(run)), len(load_unscored(run))) == (2, 12)
    assert len(server.requests) == 14 + 12


def test_answers_that_always_get_an_unknown_error_do_not_stop_every_run(workspace, server):
    add_test_answers(workspace, ["salt", *(f"odd {number}" for number in range(12))])
    server.reply = lambda r: (
        error(400) if "odd" in data_of(r)["answer"] else completion({"score": 2})
    )
    with pytest.raises(SagError, match="10 calls in a row"):
        llm_run(server, parallel=1)
    assert len(load_unscored(llm_run(server, parallel=1))) == 12


def test_failures_in_a_row_are_counted_over_all_questions(workspace, server):
    rows = "".join(f"q{number},1,Answer {number},2,test\n" for number in range(30))
    questions = "".join(f"q{number},2\n" for number in range(30))
    add(
        workspace,
        answers_csv=f"question_id,answer_id,text,score,split\n{rows}",
        questions_csv=f"question_id,max_score\n{questions}",
    )
    server.reply = lambda _: completion("Two.")
    with pytest.raises(SagError, match="10 calls in a row"):
        llm_run(server)
    assert len(server.requests) == 10


def test_a_limit_by_the_minute_is_outlasted_without_a_retry_after(dataset, server, monkeypatch):
    minute = 0.3
    monkeypatch.setattr(rate_limits, "PAUSES", [p * minute / 60 for p in rate_limits.PAUSES])
    run, lock, served = llm_run(server), threading.Lock(), []

    def three_a_minute(request):
        with lock:
            if sum(time.monotonic() - moment < minute for moment in served) >= 3:
                return gemini(429, "You exceeded your current quota, check your billing details.")
            served.append(time.monotonic())
        return by_keyword(request)

    server.reply = three_a_minute
    assert scores(graded(run, *(f"osmosis {number}" for number in range(14)))) == [2] * 14
    server.reply = lambda _: gemini(429, "Quota exceeded for requests a day.")
    with pytest.raises(SagError, match=r"does not lift.*requests a day"):
        graded(run, "New.")


def test_geminis_refusals_of_parameters_are_understood(dataset, server):
    def reply(request):
        if unknown := [f'Unknown name "{name}".' for name in ("seed", "store") if name in request]:
            return gemini(400, "\n".join(unknown))
        if "logprobs" in request:
            return gemini(400, "Logprobs is not enabled for models/m")
        return by_keyword(request)

    server.reply = reply
    run = llm_run(server, confidence=True)
    assert len(load_graded(run)) == 4 and "no log-probabilities" in " ".join(run.record.notes)


def test_an_answer_whose_prompt_was_cut_gets_no_score(dataset, server):
    def small_context(request):
        status, body, headers = by_keyword(request)
        tokens = sum(len(message["content"]) for message in request["messages"]) // 4
        return status, body | {"usage": {"prompt_tokens": min(tokens, 2048)}}, headers

    server.reply = small_context
    run = llm_run(server)
    short, long = graded(run, "osmosis " * 500, "osmosis " * 1300)
    assert short.score == 2 and "cut the prompt to 2,048 tokens" in long.reason
    server.reply = by_keyword  # the context has been raised
    assert graded(run, "osmosis " * 1300)[0].score == 2


@pytest.mark.parametrize(
    ("prompt", "tokens", "fingerprint", "is_cut"),
    [
        ("word " * 3000, 2500, "", True),
        ("蒸発" * 3000, 2051, "", True),
        ("word " * 3200, 4096, "fp_ollama", True),
        ("word " * 3200, 4096, "", False),
        ("word " * 3200, 3300, "fp_ollama", False),
        ("蒸発" * 3000, 3500, "", False),
        ("word " * 3000, 0, "", False),
    ],
    ids=range(7),
)
def test_a_cut_prompt_is_told_from_the_count_of_its_tokens(prompt, tokens, fingerprint, is_cut):
    body = (
        f'{{"choices": [{{"message": {{"content": "x"}}}}], "system_fingerprint": "{fingerprint}", '
        f'"usage": {{"prompt_tokens": {tokens}}}}}'
    )
    if is_cut:
        with pytest.raises(DeclinedError, match="cut the prompt"):
            read_completion(body, prompt)
    else:
        assert read_completion(body, prompt).content == "x"


def test_a_time_out_leaves_that_answer_out_of_the_run(workspace, server):
    rows = "answer_id,text,score,split\n1,osmosis,2,test\n2,slow,0,test\n3,salt,0,train\n4,,0,test"
    add(workspace, answers_csv=rows)
    released = threading.Event()

    def reply(request):
        if data_of(request)["answer"] == "slow":
            released.wait(60)
        return by_keyword(request)

    server.reply = reply
    run = llm_run(server, timeout=1)
    released.set()
    assert [(g.answer.text, g.prediction.score) for g in load_graded(run)] == [
        ("osmosis", 2),
        ("", 0),
    ]
    assert [left.prediction.reason for left in load_unscored(run)] == ["No reply came in 1 s."]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(401, f"Incorrect key {KEY}"), "refused the key in SAG_LLM_KEY"),
        (error(403, f"{KEY[:14]}*** may not"), "does not let the key"),
        (error(404, f"No model m for\n{KEY}"), "has no model “m”"),
        (error(400, f"Bearer {KEY}: unknown model"), "has no model “m”"),
        (error(400, "response_format is unavailable"), "cannot give structured output"),
        (gemini(400, "API key not valid. Please pass a valid API key."), "refused the key"),
        (gemini(400, "API key expired. Please renew the API key."), "refused the key"),
        (error(400, "Your credit balance is too low to access the Anthropic API."), "no credit"),
        (error(429, "You exceeded your current quota.", code="insufficient_quota"), "no credit"),
        (error(200, "Insufficient credits.", code=402), "no credit"),
        (error(200, "No auth credentials found", code=401), "refused the key"),
        ((200, {"error": "Unexpected endpoint or method."}, {}), "not the API's address"),
        (error(429, headers={"retry-after-ms": "3600000"}), "rate limit .* does not lift"),
    ],
)
def test_a_wrong_key_or_model_stops_at_once_with_one_line(dataset, server, reply, message):
    server.reply = lambda _: reply
    with pytest.raises(SagError, match=message) as stopped:
        llm_run(server)
    assert "\n" not in str(stopped.value) and len(server.requests) == 1
    assert KEY[:10] not in "".join(traceback.format_exception(stopped.value))
    assert list_runs(dataset) == []


def test_a_server_that_keeps_failing_or_is_gone_stops_the_run(dataset, server):
    run = llm_run(server, parallel=1)
    server.requests.clear()
    server.reply = lambda _: error(400)
    with pytest.raises(SagError, match="10 calls in a row"):
        graded(run, *(f"Answer {n}" for n in range(30)))
    assert len(server.requests) == 10
    server.shutdown()
    server.server_close()
    with pytest.raises(SagError, match="could not be reached"):
        graded(run, "New.")


def test_parameters_that_a_model_refuses_are_left_out_and_noted(dataset, server):
    def reasoning_model(request):
        for name in ("max_tokens", "temperature", "logprobs"):
            if name in request:
                return error(400, "Unsupported parameter.", param=name)
        return by_keyword(request)

    server.reply = reasoning_model
    run = llm_run(server, confidence=True)
    assert len(server.requests) == 3 + 3 + 1 + 4
    assert server.requests[-1]["max_completion_tokens"] == 1000
    assert {found.prediction.confidence for found in load_graded(run)} == {None}
    notes = " ".join(run.record.notes)
    assert "refused a temperature" in notes and "no log-probabilities" in notes
