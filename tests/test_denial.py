"""Whether an answer denies an idea, in which words, and what that does to its score."""

import pytest
from test_rubric_semantic import matcher_for

from sag_core.graders.reference import QuestionModel, read_answers
from sag_core.records import Question, Scale

# A language, a model answer and perhaps a prompt. Then answers that state it (+), and ones that
# deny it (-), with the denying words in brackets. A language model wrote them.
CASES = """
en | Active transport uses energy.
- Active transport [does not use energy].
- [It is false that active transport uses energy].
- [Active transport uses energy], which is wrong.
+ Active transport not only uses energy but needs proteins.
+ Active transport does not happen by diffusion, it uses energy.
+ Active transport uses energy. If it did not use energy, it would be passive.
+ It is false that cells leak. Active transport uses energy.
+ Some say that cells leak. That is wrong. Active transport uses energy.
en | Diffusion does not use energy.
- [Diffusion uses energy].
+ Diffusion needs no energy.
+ Diffusion doesn't use energy, but active transport uses energy.
en | A shorter string has a higher pitch.
- [A shorter string has a lower pitch].
+ A longer string has a lower pitch.
en | The circuit is closed.
- [The circuit is open].
+ The circuit is not open.
en | Iron is heavier than wood.
- [Wood is heavier than iron].
+ Wood is lighter than iron.
en | Yes, the nail is made of iron. | Will the nail stick?
- [No] because it is metal.
+ Yes the nail is made of iron.
en | Agree. Sound needs movement. | Do you agree that sound needs movement?
- I [disagree] because radios stand still.
+ I agree because sound needs movement.
en | Water is denser. | Which is denser, oil or water?
- [Oil].
+ Not oil but water is denser.
en | A gamete has 23 chromosomes.
- A gamete has [46] chromosomes.
+ A gamete has twenty-three chromosomes.
en | how long the stones were left to dry
+ They did not say how long the stones were left to dry.
+ They never say the amount of acid. Also how long the stones were left to dry.
de | Die Zelle verbraucht Energie.
- Die Zelle [verbraucht keine Energie].
+ Die Zelle wächst nicht, aber die Zelle verbraucht Energie.
es | La célula usa energía.
- La célula [no usa energía].
+ No, la célula usa energía.
ru | Клетка использует энергию.
- Клетка [не использует энергию].
zh | 主动运输需要能量。
- 主动运输[不需要能量]。
+ 主动运输不仅需要能量。
ja | 細胞はエネルギーを使う。
- 細胞は[エネルギーを使わない]。
+ 細胞はエネルギーを使うだけでなく成長する。
"""


def cases():
    found = []
    for line in CASES.strip().splitlines():
        if line[0] in "+-":
            found[-1][1].append(line)
        else:
            language, reference, *prompt = line.split(" | ")
            question = Question(
                "q", "".join(prompt), reference, language=language, scale=Scale((0, 1))
            )
            found.append((question, []))
    return [pytest.param(*case, id=case[0].reference) for case in found]


@pytest.fixture(autouse=True)
def real_encoders(monkeypatch):
    for name in ("SAG_ENCODER_EN", "SAG_ENCODER_MULTILINGUAL", "SAG_ENTAILMENT_EN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SAG_ENTAILMENT_MULTILINGUAL", "none")


def predictions_for(question, texts):
    matcher_for(question.language)
    return QuestionModel(question, read_answers(question, texts)).posterior({}).predictions()


def check(question, lines):
    texts = [line[2:].replace("[", "").replace("]", "") for line in lines]
    shown = []
    for text, prediction in zip(texts, predictions_for(question, texts), strict=True):
        denied = [finding for finding in prediction.findings if finding.status == "contradicted"]
        if not denied:
            shown.append(f"+ {text}")
            continue
        [span] = denied[0].spans
        assert span.polarity == "negative" and prediction.score == 0
        shown.append(f"- {text[: span.start]}[{text[span.start : span.end]}]{text[span.end :]}")
    assert shown == lines


@pytest.mark.parametrize(("question", "lines"), cases())
def test_a_denial_is_shown_in_its_words_and_earns_nothing(question, lines, monkeypatch):
    monkeypatch.setenv("SAG_ENTAILMENT_EN", "none")
    check(question, lines)


@pytest.mark.parametrize(
    ("question", "lines"), [c for c in cases() if c.values[0].language == "en"]
)
def test_the_entailment_model_does_not_undo_that(question, lines):
    check(question, lines)


def test_one_denied_idea_leaves_the_others_their_points():
    reference = "The air contains water vapour. The glass cools the air. The vapour condenses."
    question = Question("q", reference=reference, scale=Scale((0, 1, 2, 3)))
    text = "The air contains water vapour. The glass cools the air, but vapour does not condense."
    [prediction] = predictions_for(question, [text])
    assert [finding.status for finding in prediction.findings] == ["found", "found", "contradicted"]
    assert prediction.score == 2
