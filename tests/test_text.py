from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sag_core.records import Answer, Span
from sag_core.text import detect_language, passage_of, split_text


def texts(passage):
    return [word.text for word in passage.words]


def content(passage):
    return [word.text for word in passage.words if word.is_content]


def test_english_keeps_contractions_and_decimals_and_splits_list_numbers():
    passage = split_text("It doesn't need 1.5 V, just ribosomes.2. Isn’t it", "en")
    assert texts(passage) == [
        *["It", "doesn't", "need", "1.5", "V", ",", "just", "ribosomes", ".", "2", "."],
        *["Isn’t", "it"],
    ]
    assert content(passage) == ["need", "1.5", "V", "ribosomes", "2"]


def test_japanese_stop_words_go_by_part_of_speech():
    assert content(split_text("西洋では、他人を説得することだ。", "ja")) == ["西洋", "他人", "説得"]


def test_half_width_kana_are_one_word_at_their_own_offsets():
    first = split_text("ｶﾞｽが出る", "ja").words[0]
    assert (first.text, first.end, first.lemma.split("-")[0]) == ("ｶﾞｽ", 3, "ガス")


def test_japanese_text_goes_on_after_nul():
    assert content(split_text("海\0陸の風", "ja")) == ["海", "陸", "風"]


@settings(deadline=None, derandomize=True)
@given(
    st.text(
        st.sampled_from("ab1.,' \r\n\0\u3000ｶﾞｽ海はの㈱…😀\u200d𠮷é\u0301")
        | st.characters(codec="utf-8")
    ),
    st.sampled_from(["en", "ja"]),
)
def test_words_cover_every_visible_character_once(text, language):
    passage = split_text(text, language)
    assert all(text[word.start : word.end] == word.text for word in passage.words)
    assert "".join("".join(texts(passage)).split()) == "".join(text.split())


def test_threads_get_the_words_that_each_gets_alone():
    sentences = [f"{number}番目の風は海から陸へ吹く" * 20 for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda text: split_text.__wrapped__(text, "ja"), sentences))
    assert together == [split_text(text, "ja") for text in sentences]


def test_a_word_is_marked_if_it_overlaps_a_span():
    passage = split_text("cold glass here", "en")
    assert passage.marked([Span(3, 6)]) == {0, 1}
    assert passage.marked([Span(4, 5)]) == set()


def test_pieces_are_shared_among_words_and_keep_their_sum():
    passage = split_text("ab cd", "en")
    weights = passage.sum_pieces([(0, 1), (1, 4), (2, 3), (4, 5)], [1.0, -4.0, 0.5, 2.0])
    assert weights == pytest.approx((-1.0, 0.5))


def test_an_answer_can_bring_its_own_word_boundaries():
    answer = Answer("q", "1", "西洋では\u3000人", word_ends=(1, 2, 4, 5, 6))
    passage = passage_of(answer, "ja")
    assert texts(passage) == ["西", "洋", "では", "人"]
    assert content(passage) == ["西", "洋", "人"]


def test_language_is_that_of_most_words():
    assert detect_language(["mRNAが核から出る"]) == "ja"
    assert detect_language(["The word 風 means wind"]) == "en"
