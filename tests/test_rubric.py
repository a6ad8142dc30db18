from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from sag_core.errors import SagError
from sag_core.records import Answer, Question, Rubric, RubricRow, Scale
from sag_core.rubric import (
    Cue,
    check_row,
    cue_rubric,
    escape,
    find_cues,
    get_matcher,
    item_points,
    levenshtein,
    score_from_points,
    suggest_keyphrases,
    word_signal,
)
from sag_core.rubric.syntax import wordings
from sag_core.text import detect_language, split_text

REGEXP, LEVENSHTEIN = get_matcher("regexp", "en"), get_matcher("levenshtein", "en")


def marked(matcher, keyphrase, text, exclude=""):
    passage = split_text(text, detect_language([text]))
    cues = find_cues(passage, Rubric((RubricRow(keyphrase, exclude=exclude),)), matcher)
    return text[cues[0].start : cues[0].end] if cues else None


@pytest.mark.parametrize(
    ("keyphrase", "expected"),
    [
        ("(water) vapour", {"vapour", "water vapour", "(water) vapour"}),
        ("（他人を）説得する", {"説得する", "他人を説得する", "（他人を）説得する"}),
        ("cools|chills｜ freezes |", {"cools", "chills", "freezes"}),
        ("cool(s|ed)", {"cool", "cools", "cooled", "cool(s|ed)"}),
        ("a (b (c))", {"a", "a b", "a b c", "a (b (c))"}),
        ("gas (air), then", {"gas, then", "gas air, then", "gas (air), then"}),
        (r"f\(x\) \| y", {"f(x) | y"}),
        ("1) heat (up", {"1) heat (up"}),
        (r"a\b\\", {"a\\b\\"}),
    ],
)
def test_a_keyphrase_is_written_out(keyphrase, expected):
    assert {wording.text for wording in wordings(keyphrase)} == expected


@given(st.text("ab(（)）|｜\\", min_size=1))
def test_escaped_text_stands_for_itself(text):
    assert [wording.text for wording in wordings(escape(text))] == [text]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (RubricRow(" | "), "empty"),
        (RubricRow("(water)"), "nothing but an optional part"),
        (RubricRow("steam|(water) (vapour)."), "nothing but an optional part"),
        (RubricRow("a" + " (b)" * 40), "more than 256 ways"),
        (RubricRow("a" + "(" * 900 + ")" * 900), "nested"),
        (RubricRow("a" * 3000), "longer than"),
        (RubricRow("steam", exclude="(no)"), "exclude phrase “.no.”"),
    ],
)
def test_an_unusable_row_is_refused_with_the_cause(row, cause):
    with pytest.raises(SagError, match=cause):
        check_row(row)


def test_an_unknown_matcher_is_refused():
    with pytest.raises(SagError, match="semantic, levenshtein, regexp"):
        get_matcher("fuzzy", "en")


@pytest.mark.parametrize("matcher", [REGEXP, LEVENSHTEIN])
@pytest.mark.parametrize(
    ("keyphrase", "text", "exclude", "expected"),
    [
        ("(water) vapour", "😀 Vapour, ＷＡＴＥＲ\r\n vapour.", "", "ＷＡＴＥＲ\r\n vapour"),
        ("ガス", "𠮷田さんのｶﾞｽです", "", "ｶﾞｽ"),
        ("上昇気流", "上昇 気流 が できる", "", "上昇 気流"),
        ("the (U=A) pair", "See the (U=A) pair.", "", "the (U=A) pair"),
        ("ion", "A solution.", "", None),
        ("(in the surrounding air) gas", "It is in the surrounding air now.", "", None),
        ("(他人を)説得する", "他人を見る。", "", None),
        ("cool", "It does NOT cool. Then Cool it.", "not cool", "Cool"),
        ("condensed", "It has not condensed.", "no|not condense", None),
        ("normal", "It is normal.", "no", "normal"),
        ("気圧", "気圧が高く", "気圧が高", None),
        ("heat", "", "", None),
    ],
)
def test_literal_matching(matcher, keyphrase, text, exclude, expected):
    assert marked(matcher, keyphrase, text, exclude) == expected


def test_only_levenshtein_forgives_a_slip():
    assert marked(LEVENSHTEIN, "water vapour", "The watr vapor cools.") == "watr vapor"
    assert marked(REGEXP, "water vapour", "The watr vapor cools.") is None


def try_every_span(passage, row):
    """The rules of docs/reference/rubrics.md, on text that needs no folding."""
    excluded = [word.text == row.exclude for word in passage.words]
    written = wordings(row.keyphrase)
    alone = {part for w in written for part in w.optional} - {w.text for w in written}
    ranked = []
    for wording in written:
        for first, opening in enumerate(passage.words):
            for last, closing in enumerate(passage.words[first:], first):
                span = passage.text[opening.start : closing.end]
                edits = Levenshtein.distance(wording.text, span)
                if any(excluded[first : last + 1]) or span in alone:
                    continue
                if wording.optional and 2 * edits >= len(wording.required):
                    continue
                longer = max(len(span), len(wording.text))
                ranked.append(
                    ((longer - edits) / longer, len(wording.text), -opening.start, -closing.end)
                )
    similarity, _, start, end = max(ranked, default=(0, 0, 0, 0))
    return [Cue(row, -start, -end, similarity)] if similarity else []


def phrases(most_words, letters="abc."):
    words = st.text(letters, min_size=1, max_size=5)
    return st.lists(words, min_size=1, max_size=most_words).map(" ".join)


KEYPHRASES = st.one_of(
    phrases(20, "abcx"),
    st.builds("({}) {}".format, phrases(2), phrases(3, "abc")),
    st.builds("{}|{}".format, phrases(3), phrases(3)),
)
ROWS = st.builds(RubricRow, KEYPHRASES, exclude=st.sampled_from(["", "a", "ab"]))


@settings(deadline=None, max_examples=300)
@given(phrases(30), st.lists(ROWS, min_size=1, max_size=3), st.sampled_from([1, 200, 200_000]))
def test_levenshtein_gives_the_same_spans_as_trying_every_span(text, rows, bounds_at_once):
    passage = split_text(text, "en")
    with pytest.MonkeyPatch.context() as patch:
        # Small batches take a short answer down the path of a long one.
        patch.setattr(levenshtein, "_BOUNDS_AT_ONCE", bounds_at_once)
        found = LEVENSHTEIN.best_matches(passage, Rubric(tuple(rows)))
    assert found == [cue for row in rows for cue in try_every_span(passage, row)]


def test_a_threshold_is_reached_by_an_equal_similarity():
    passage, rubric = split_text("heats", "en"), Rubric((RubricRow("heat"),))
    assert [cue.similarity for cue in find_cues(passage, rubric, LEVENSHTEIN, 0.8)] == [0.8]
    assert find_cues(passage, rubric, LEVENSHTEIN, 0.81) == []


def test_a_word_gets_the_highest_similarity_of_its_cues():
    cues = [Cue(RubricRow("x"), 4, 7, 0.9), Cue(RubricRow("y"), 0, 7, 0.5)]
    assert word_signal(split_text("one two three", "en"), cues) == (0.5, 0.9, 0.0)


def test_steps_add_up_and_alternatives_do_not():
    matched = (
        RubricRow("partial", "D", "1", 1),
        RubricRow("full", "D", "1", 3),
        RubricRow("second", "D", "2", 0.5),
        RubricRow("this", "A"),
        RubricRow("that", "A"),
        RubricRow("wrong", points=-2),
    )
    rubric = Rubric((*matched, RubricRow("absent", "B")))
    cues = [Cue(row, 0, 1, 1.0) for row in matched]
    assert item_points(rubric, cues) == {"D": 3.5, "A": 1, "wrong": -2, "B": 0}


def test_points_become_a_score():
    plain = Question("q", scale=Scale((0, 0.5, 1, 2, 3)))
    assert [score_from_points(plain, points) for points in (-1, 0.6, 9)] == [0, 0.5, 3]
    mapped = replace(plain, points_to_score=((0.8, 1), (3, 2), (4, 3)))
    totals = (0, 0.1 + 0.7, 2, 3, 7)
    assert [score_from_points(mapped, points) for points in totals] == [0, 1, 1, 2, 3]
    assert score_from_points(Question("q"), 7.25) == 7.25


@pytest.mark.parametrize(
    ("reference", "language", "expected"),
    [
        ("The cold glass is not wet (cold glass).", "en", ("cold glass", "not wet")),
        (
            "陸上の空気が動かないため、上昇気流になる。",
            "ja",
            ("陸上の空気", "動かない", "上昇気流"),
        ),
        ("", "en", ()),
    ],
)
def test_a_reference_stands_in_for_a_missing_rubric(reference, language, expected):
    question = Question("q", reference=reference, language=language)
    assert cue_rubric(question).items == expected
    own = Rubric((RubricRow("heat"),))
    assert cue_rubric(replace(question, rubric=own)) == own


def test_suggestions_mark_high_scores_and_are_new():
    texts = (
        [("The glass: vapour condenses, and it loses heat.", 2)] * 6
        + [("The glass: vapour condenses, by losing heat.", 2)] * 2
        + [("The glass leaks.", 0)] * 11
        + [("The glass loses heat.", 0), ("It loses heat.", None)]
    )
    answers = [Answer("q", str(n), text, score) for n, (text, score) in enumerate(texts)]
    question = Question("q", rubric=Rubric((RubricRow("vapour condenses"),)))
    (found,) = suggest_keyphrases(question, answers, REGEXP)
    assert (found.phrase, found.high_count, found.low_count) == ("loses heat", 8, 1)
    assert (found.high_share, found.low_share, found.example) == (1, 1 / 12, texts[0][0])
    assert len(suggest_keyphrases(Question("q"), answers, REGEXP)) == 2
    assert len(suggest_keyphrases(Question("q"), answers, REGEXP, limit=1)) == 1
    assert suggest_keyphrases(question, answers[:8], REGEXP) == []


def test_a_suggestion_keeps_its_negation():
    texts = [("It moves without using energy.", 1), ("It moves.", 0)] * 5
    answers = [Answer("q", str(n), text, score) for n, (text, score) in enumerate(texts)]
    found = suggest_keyphrases(Question("q"), answers, REGEXP)
    assert found
    assert all("without" in suggestion.phrase for suggestion in found)
