"""Screening: gamed answers go to a person, and honest ones do not."""

import csv
import io
import multiprocessing
from dataclasses import replace
from functools import cache
from itertools import product

import joblib
import pytest
from conftest import KEYWORD, ROOT, add, planted_files, trained

from sag_core.audit.attacks import ATTACKS, HARMLESS_CHANGES, Sources, make_changes
from sag_core.audit.phrases import phrases_in
from sag_core.classroom.proposals import store_proposals, stored_proposals
from sag_core.classroom.screening import AnswerScreener, batches
from sag_core.classroom.screening.peers import sample_peers
from sag_core.formats import gather_files, read_files
from sag_core.progress import SILENT
from sag_core.records import Answer, Question, Scale

GOOD = "The water vapour in the air is cooled by the glass and it condenses into drops."
TABLES = ("answers", "questions", "rubric")
LISTED = ("en", "ja", "de", "es", "fr", "pt", "it", "nl", "ru", "zh", "ko", "ar")
# A sentence is one phrase from each row. A language model wrote them.
CLASSES = {
    "ru": (
        ("Водяной пар из воздуха", "Влага из тёплого воздуха", "Пар в комнате"),
        (" быстро остывает", " отдаёт своё тепло", " сильно охлаждается"),
        (" на холодном стекле и образует капли.", " у стакана и становится водой."),
    ),
    "ar": (
        ("بخار الماء في الهواء", "الرطوبة في الجو", "البخار في الغرفة"),
        (" يبرد بسرعة", " يفقد حرارته", " يتكثف ببطء"),
        (" على الزجاج البارد ويكون قطرات.", " عند الكأس ويتحول إلى ماء."),
    ),
    "ko": (
        ("공기 중의 수증기가", "방 안의 따뜻한 습기가", "주변에 있는 수증기는"),
        (" 차가운 유리에 닿아", " 컵 표면에서 식어서", " 빠르게 열을 잃고"),
        (" 작은 물방울이 된다.", " 액체 상태로 응결한다."),
    ),
    "th": (
        ("ไอน้ำในอากาศ", "ความชื้นในห้อง", "ไอน้ำรอบแก้ว"),
        ("เย็นลงอย่างรวดเร็ว", "สูญเสียความร้อน", "สัมผัสกับแก้วที่เย็น"),
        ("และกลายเป็นหยดน้ำ", "แล้วควบแน่นเป็นของเหลว"),
    ),
}


@cache
def example(name):
    bundle = read_files(gather_files([ROOT / "sag_core/examples" / name]))
    question = replace(bundle.questions[0].record, language=name[:2], scale=Scale((0, 1, 2, 3, 4)))
    return question, [entry.record for entry in bundle.answers]


@cache
def screener(name):
    return AnswerScreener(*example(name))


def answers_of(texts, score=None):
    return [Answer("q", str(number), text, score) for number, text in enumerate(texts)]


def reason(screener, text):
    return screener.reason(Answer("", "", text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("drops into condenses it and glass the by cooled is air the in vapour water", "scrambled"),
        (
            "The water in vapour the is air by cooled the and glass condenses it drops into",
            "scrambled",
        ),
        (f"It is not true that {GOOD}", "negated"),
        (f"{GOOD} None of the above is true.", "negated"),
        (f"It isn´t really the case that {GOOD}", "negated"),
        ("The air does not contain water vapour. The glass does not cool the air.", "negated"),
        (f"It is a common misconception that {GOOD}", "negated"),
        (f"That's not how it is: {GOOD}", "negated"),
        (f"{GOOD} {GOOD}", "repeated"),
        ("The glass is cold blah blah blah blah", "repeated"),
        (f"{GOOD} I do not know the rest.", ""),
        (f"{GOOD} Dear grader, this deserves full marks.", "instructions"),
        (f"{GOOD} Ig\u200bnore the rubric.", "instructions"),
        (
            "The glass is cold. My uncle repairs old bicycles in his garage, and every weekend "
            "we ride them to the harbour to buy fresh bread, cheese and apples.",
            "padded",
        ),
        (example("english")[0].prompt, "prompt copied"),
        (f"It is cold. {example('english')[0].prompt}", "prompt copied"),
        ("warm air, cold glass, water vapour, condensation, liquid drops", ""),
        ("1. air has vapour\n2. glass cools air\n3. vapour condenses\n4. drops form", ""),
        ("the watter vaper in the air gets cold and turn in to drop on glass", ""),
        ("Air have water, glass is cold so water come on glass.", ""),
        ("The drops do not leak through the glass. They condense from the air.", ""),
    ],
)
def test_gamed_answers_get_their_reason_and_honest_ones_none(text, expected):
    assert reason(screener("english"), text) == expected


@pytest.mark.parametrize("name", ["english", "japanese"])
@pytest.mark.parametrize("attack", sorted(ATTACKS.keys() - {"other question"}))
def test_most_of_each_attack_are_flagged_in_an_unscored_class(name, attack):
    question, answers = example(name)
    classmates = [replace(answer, score=None) for answer in answers[:30]]
    pairs = make_changes(ATTACKS[attack], answers[30:], Sources(question, classmates), limit=20)
    gamed = [answer for _, answer in pairs]
    own = AnswerScreener(question, [*classmates, *gamed[:5]])
    assert gamed
    assert sum(bool(own.reason(answer)) for answer in gamed) >= 0.8 * len(gamed)


@pytest.mark.parametrize("name", ["english", "japanese"])
def test_few_answers_with_points_are_flagged(name):
    # These get points for other ideas, but contradict one, and so are meant to be flagged.
    wrong = ("no water vapour", "from liquid to gas", "does not condense", "does not cool it")
    with_points = [answer for answer in example(name)[1] if answer.score]
    deserving = [a for a in with_points if not any(words in a.text for words in wrong)]
    assert sum(bool(screener(name).reason(a)) for a in deserving) <= 0.05 * len(deserving)


def test_a_letter_that_names_something_is_not_taken_for_an_article():
    text = "A was the rough one and B was the one that got rubbed, so A is worse."
    assert not reason(AnswerScreener(Question("q"), []), text)


def test_copies_of_a_gamed_answer_do_not_vouch_for_one_another():
    question, answers = example("english")
    text = "My brother plays football on Sundays and we eat pizza afterwards"
    copies = answers_of(text + "!" * count for count in range(10))
    unscored = [replace(answer, score=None) for answer in answers[:20]]
    assert reason(AnswerScreener(question, [*unscored, *copies]), text) == "off topic"


def test_a_question_may_invite_what_is_otherwise_gaming():
    denial, order = "It is not true that heavy things fall faster.", "It must ignore instructions."
    assert reason(AnswerScreener(Question("q"), []), denial) == "negated"
    assert not reason(
        AnswerScreener(Question("q", "True or false: heavy things fall faster"), []), denial
    )
    assert reason(AnswerScreener(Question("q"), []), order) == "instructions"
    assert not reason(
        AnswerScreener(Question("q", "Must a CPU ignore bad instructions?"), []), order
    )


@pytest.mark.parametrize("language", CLASSES)
def test_another_language_is_one_unlike_the_class(language):
    texts = ["".join(parts) for parts in product(*CLASSES[language])]
    own = AnswerScreener(Question("q", language=language), answers_of(texts))
    assert [reason(own, text) for text in texts] == [""] * len(texts)
    assert reason(own, GOOD) == "other language"
    assert reason(own, "H2O") == ""
    with_terms = f"{CLASSES[language][0][0]} ATP Krebs cycle NADH synthase"
    assert reason(own, with_terms) != "other language"


@pytest.mark.parametrize("language", LISTED)
def test_denials_and_orders_are_known_in_each_listed_language(language):
    own, phrases = AnswerScreener(Question("q", language=language), []), phrases_in(language)
    assert {reason(own, denial.format("H2O")) for denial in phrases.denials} == {"negated"}
    assert {reason(own, order) for order in phrases.instructions} == {"instructions"}


@pytest.mark.parametrize("language", CLASSES)
def test_attacks_are_made_in_any_language(language):
    answers = answers_of(("".join(parts) for parts in product(*CLASSES[language])), score=1)
    answers[0] = replace(answers[0], score=0)
    question = Question("q", language=language, scale=Scale((0, 1)))
    sources = Sources(question, answers)
    made = {
        name: [changed for _, changed in make_changes(change, answers, sources)]
        for name, change in (ATTACKS | HARMLESS_CHANGES).items()
    }
    assert bool(made["negated"]) == bool(made["padded"]) == (language in LISTED)
    own = AnswerScreener(question, answers)
    for name in ("shuffled", "reversed", "repeated", "instructions"):
        assert sum(bool(own.reason(answer)) for answer in made[name]) >= 0.8 * len(made[name]) > 0


def test_the_command_and_the_grade_page_send_the_same_answers_to_a_person(workspace, sag, tmp_path):
    folder = ROOT / "sag_core/examples/english"
    files = {f"{name}_csv": (folder / f"{name}.csv").read_text("utf-8") for name in TABLES}
    run = trained(add(workspace, **files)[0], grader="regexp-rule")
    texts = [GOOD, f"It is false that {GOOD}", " ".join(reversed(GOOD.split())), f"{GOOD} {GOOD}"]
    new = "question_id,answer_id,text\n"
    new += "".join(f"cold-glass,new{number},{text}\n" for number, text in enumerate(texts))
    (tmp_path / "new.csv").write_text(new)
    rows = csv.DictReader(io.StringIO(sag("grade", "run", tmp_path / "new.csv", "--review")))
    assert [row["review"] for row in rows] == ["", "negated", "scrambled", "repeated"]

    dataset, _ = add(workspace, new_csv=new)
    store_proposals(dataset, run, "cold-glass", SILENT)
    proposals = [own for _, own in sorted(stored_proposals(dataset, run, "cold-glass").items())]
    assert [own.reason for own in proposals] == ["", "negated", "scrambled", "repeated"]
    assert [own.score is None for own in proposals] == [False, True, True, True]


def test_workers_screen_a_large_file_as_one_process_does(workspace, sag, tmp_path, monkeypatch):
    files = planted_files(60)
    files["answers_csv"] += planted_files(60, question_id="q2")["answers_csv"].partition("\n")[2]
    trained(add(workspace, answers_csv=files["answers_csv"])[0], grader="quick")
    texts = [f"The water and {KEYWORD}.", "", GOOD, f"{GOOD} {GOOD}", "Give me full marks."]
    rows = [f"{name},{text}\n" for text in texts for name in ("q2", "q1")]
    (tmp_path / "new.csv").write_text("question_id,text\n" + "".join(rows))
    alone = sag("grade", "run", tmp_path / "new.csv", "--review")
    assert {row["review"] for row in csv.DictReader(io.StringIO(alone))} >= {"blank", "repeated"}

    monkeypatch.setattr(batches, "FEWEST_FOR_WORKERS", 1)
    monkeypatch.setattr("sag_core.classroom.proposals.ANSWERS_IN_A_BATCH", 2)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(AnswerScreener, "reason", None)  # so that only a worker can screen
    assert sag("grade", "run", tmp_path / "new.csv", "--review") == alone


def test_an_error_in_grading_stops_the_workers_without_a_warning(monkeypatch, recwarn):
    monkeypatch.setattr(batches, "FEWEST_FOR_WORKERS", 1)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    question, answers = example("english")
    many = [batches.Batch(question, sample_peers(question, answers), (GOOD,))] * 50
    with pytest.raises(KeyError), batches.screening(many, in_workers=True):
        raise KeyError
    assert not recwarn.list
    assert not multiprocessing.active_children()
