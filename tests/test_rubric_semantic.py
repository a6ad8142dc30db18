import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from sag_core.errors import DownloadError, SagError
from sag_core.records import Rubric, RubricRow
from sag_core.rubric import MATCHER_NAMES, find_cues, get_matcher, item_points
from sag_core.rubric.vectors import WordVectors, find_encoder
from sag_core.text import detect_language, split_text


def matcher_for(language, name="semantic"):
    try:
        return get_matcher(name, language)
    except DownloadError as error:
        pytest.skip(str(error))


def match(keyphrase, text, exclude=""):
    """(similarity, marked text, matcher)"""
    language = detect_language([text])
    matcher = matcher_for(language)
    rubric = Rubric((RubricRow(keyphrase, exclude=exclude),))
    cues = matcher.best_matches(split_text(text, language), rubric)
    return (
        (cues[0].similarity, text[cues[0].start : cues[0].end], matcher)
        if cues
        else (0, "", matcher)
    )


FIGURE_1 = (
    RubricRow("ヨーロッパ", "A", points=2, exclude="外国"),
    RubricRow("西洋人は|ヨーロッパの人は", "A", points=2, exclude="外国"),
    RubricRow("言葉を尽くして", "D", "1", 3),
    RubricRow("手を替え品を替え|あれこれ工夫して", "D", "1", 2),
    RubricRow("饒舌", "D", "1", 1),
    RubricRow("(他人を)説得する", "D", "2", 3),
    RubricRow("(自分の考えを)説明(する)|(自分の考えを)伝えようとする", "D", "2", 1),
)


@pytest.mark.parametrize("name", MATCHER_NAMES)
@pytest.mark.parametrize("west", ["西洋(では)", "西洋（では）", "西洋では"])
@pytest.mark.parametrize(
    ("text", "a", "d"),
    [
        (
            "西洋では、同意を得るために、言葉を尽くして他人を説得する技術が培われたということ。",
            2,
            6,
        ),
        ("ヨーロッパの人は、あれこれ工夫して相手を説得するということ。", 2, 5),
        ("外国では、言葉を尽くして自分の考えを説明するということ。", 0, 4),
        ("東洋では、言葉を尽くして他人を説得する技術が培われたということ。", 0, 6),
        ("東洋人は饒舌だということ。", 0, 1),
        ("西洋では他人を異質な人間と見なすということ。", 2, 0),
    ],
)
def test_figure_1_of_wang_et_al(name, west, text, a, d):
    rubric = Rubric((RubricRow(west, "A", points=2), *FIGURE_1))
    matcher = matcher_for("ja", name)
    cues = find_cues(split_text(text, "ja"), rubric, matcher, matcher.credit_threshold)
    assert item_points(rubric, cues) == {"A": a, "D": d}


@pytest.mark.parametrize(
    ("keyphrase", "text"),
    [
        ("uses energy", "Active transport requires energy."),
        ("uses energy", "Energy is used by the pump."),
        ("uses energy", "It uses a lot of energy."),
        ("uses energy", "It not only uses energy but also needs a protein."),
        ("uses energy", "It is not passive, so it uses energy."),
        ("uses energy", "It does not stop and it uses energy."),
        ("uses energy", "Osmosis does not use energy. A pump is using energy."),
        ("uses energy", "No, it uses energy."),
        ("energy", "It cannot work without energy."),
        ("passive transport", "Passive transport does not need energy."),
        ("does not use energy", "Diffusion doesn't need energy."),
        ("does not use energy", "It happens without using energy."),
        ("no energy", "It needs no energy."),
        ("exits the nucleus", "Then it leaves the nucleus."),
        ("large molecules", "It lets big molecules in."),
        ("cell membrane", "It crosses the cell membrain."),
        ("terminal 1", "Look at terminal one."),
        ("high to low concentration", "It goes from a high concentration to a low one."),
        ("from gas to liquid", "It changes to a liquid from a gas."),
        ("エネルギーを使う", "能動輸送はエネルギーを消費します。"),
        ("空気が上昇する", "あたたかい空気が上がるから。"),
        ("説得する", "説得するだけでなく、説明もする。"),
        ("説得する", "相手を説得しなければならない。"),
        ("西洋", "西洋では言葉を惜しまない。"),
        ("上昇気流", "雨は降らないが、上昇気流ができる。"),
        ("エネルギーを使わない", "エネルギーを使わずに移動する。"),
    ],
)
def test_the_same_meaning_earns_points(keyphrase, text):
    similarity, _, matcher = match(keyphrase, text)
    assert similarity >= matcher.credit_threshold


@pytest.mark.parametrize(
    ("keyphrase", "text"),
    [
        ("uses energy", "Passive transport does not use energy."),
        ("use energy", "It doesn’t use energy."),
        ("use energy", "it dont really use energy"),
        ("uses energy", "It uses no energy."),
        ("uses energy", "It moves without using energy."),
        ("uses energy", "Energy is not used."),
        ("energy", "Energy is not needed."),
        ("energy", "It needs neither proteins nor energy."),
        ("osmosis", "It is diffusion rather than osmosis."),
        ("does not use energy", "It does use energy."),
        ("high concentration", "There is a low concentration."),
        ("increases", "The mass decreases."),
        ("soluble", "The salt is insoluble."),
        ("hypertonic", "The water is hypotonic."),
        ("endocytosis", "This is exocytosis."),
        ("西洋では", "東洋では言葉を尽くす。"),
        ("西洋", "それは西洋ではない。"),
        ("エネルギーを使う", "受動輸送はエネルギーを使いません。"),
        ("上昇気流", "陸では上昇気流が起こらない。"),
        ("説得する", "他人を説得するわけではない。"),
        ("気圧が低い", "陸の気圧が高いから。"),
        ("あたたまりやすい", "海はあたたまりにくい。"),
        ("エネルギーを使わない", "能動輸送はエネルギーを使う。"),
        ("(in the surrounding air) vapour", "It is in the surrounding air."),
    ],
)
def test_a_contradiction_or_an_optional_part_is_not_even_a_cue(keyphrase, text):
    similarity, _, matcher = match(keyphrase, text)
    assert similarity < matcher.cue_threshold


@pytest.mark.parametrize(
    ("keyphrase", "text"),
    [
        ("from high to low concentration", "It moves from low to high concentration."),
        ("gas to liquid", "It turns from liquid to gas."),
        ("moves into the cell", "Water moves out of the cell."),
        ("across the membrane", "It does not move across the membrane."),
        (
            "terminal 1 is connected to the positive battery",
            "Terminal 2 is connected to the positive battery",
        ),
        (
            "the rate of the reaction rises with temperature",
            "The rate of the reaction falls with temperature.",
        ),
        ("sodium pump", "It is a potassium pump."),
        ("mRNA leaves", "The tRNA leaves."),
        ("陸は（海より）あたたまりやすい", "海は陸よりあたたまりやすい。"),
        ("海が高気圧", "陸の気圧が高く、海の気圧が低いから。"),
    ],
)
def test_a_near_miss_earns_nothing(keyphrase, text):
    similarity, _, matcher = match(keyphrase, text)
    assert 0 < similarity < matcher.credit_threshold


def test_only_the_keyphrase_itself_scores_one():
    assert match("(water) vapour", "There is WATER vapour here.")[:2] == (1, "WATER vapour")
    assert match("water vapour", "There are water vapours here.")[0] < 1


def test_a_paraphrase_is_marked_as_a_whole_phrase():
    assert match("in a large jar", "We put it into the big jar for a day.")[1] == "into the big jar"


def test_a_paraphrase_keeps_clear_of_excluded_words():
    assert (
        match("cell walls", "A cell wall, or cell walling.", exclude="a cell wall")[1]
        == "cell walling"
    )


def test_a_match_is_found_at_the_end_of_a_long_answer():
    text = "It does not use energy at all. " * 300 + "The pump requires energy."
    similarity, marked, matcher = match("uses energy", text)
    assert similarity >= matcher.credit_threshold
    assert marked == "requires energy"


PIECES = st.sampled_from([*"a(|).\n\0-😀ｶﾞ㈱¨非の", " ", "not ", "heat ", "ない", "熱を", "1.5"])


@settings(deadline=None, max_examples=150)
@given(
    st.sampled_from(MATCHER_NAMES),
    st.sampled_from(["en", "ja"]),
    st.lists(PIECES, max_size=12).map("".join),
    st.lists(PIECES, min_size=1, max_size=5).map("".join),
)
def test_any_text_gives_cues_on_whole_words(name, language, text, keyphrase):
    rubric = Rubric((RubricRow(f"heat|{keyphrase.replace(')', '')}"),))
    passage = split_text(text, language)
    for cue in matcher_for(language, name).best_matches(passage, rubric):
        assert 0 < cue.similarity <= 1
        assert cue.start in {word.start for word in passage.words}
        assert cue.end in {word.end for word in passage.words if word.end > cue.start}


def test_threads_get_what_one_thread_gets():
    matcher = matcher_for("en")
    rubric = Rubric((RubricRow("loses heat"), RubricRow("turns into (a) liquid")))
    passages = [split_text(f"Gas{n} released warmth and became liquid.", "en") for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda p: matcher_for("en").best_matches(p, rubric), passages))
    assert together == [matcher.best_matches(passage, rubric) for passage in passages]
    assert matcher is matcher_for("en")


def test_matching_imports_no_torch():
    matcher_for("en")
    script = (
        "import sys; from sag_core.rubric import get_matcher; get_matcher('semantic', 'en');"
        "sys.exit('torch' in sys.modules or 'transformers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.fixture
def tiny_encoder(tmp_path, monkeypatch):
    """Sofa and couch have one vector, and the other words their own."""
    words = ["[UNK]", "sofa", "couch", "lamp", "desk", "door", "wall"]
    table = np.eye(len(words), dtype=np.float16)
    table[2] = table[1]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    save_file({"bert.embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    monkeypatch.setenv("SAG_ENCODER_EN", str(tmp_path))
    return tmp_path


def test_a_local_folder_gives_the_vectors(tiny_encoder):
    similarity, marked, matcher = match("sofa", "lamp, couch")
    assert (marked, similarity >= matcher.credit_threshold) == ("couch", True)
    assert match("sofa", "lamp, unheard")[0] == 0


def test_bfloat16_weights_give_the_same_vectors(tiny_encoder):
    expected = WordVectors(find_encoder(str(tiny_encoder))).of(["sofa", "lamp"])
    table = np.eye(7, dtype="<f4")[[0, 1, 1, 3, 4, 5, 6]]
    data = (table.view("<u4") >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [7, 7], "data_offsets": [0, len(data)]}
    header = json.dumps({"embeddings.word_embeddings.weight": entry}).encode()
    content = len(header).to_bytes(8, "little") + header + data
    (tiny_encoder / "model.safetensors").write_bytes(content)
    found = WordVectors(find_encoder(str(tiny_encoder))).of(["sofa", "lamp"])
    np.testing.assert_allclose(found, expected)


def test_a_folder_without_usable_weights_is_refused(tiny_encoder):
    (tiny_encoder / "model.safetensors").write_text("version https://git-lfs")
    with pytest.raises(SagError, match="not a safetensors file"):
        get_matcher("semantic", "en")
    (tiny_encoder / "model.safetensors").rename(tiny_encoder / "pytorch_model.bin")
    with pytest.raises(SagError, match=r"has no model\.safetensors"):
        get_matcher("semantic", "en")


def test_without_download_a_missing_encoder_is_an_error_and_no_request(monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **_: attempts.append(args) or [])
    monkeypatch.setenv("SAG_ENCODER_EN", "nobody/no-such-encoder")
    with pytest.raises(DownloadError, match="nobody/no-such-encoder"):
        get_matcher("semantic", "en", download=False)
    assert not attempts
