"""Finding orders to the grader, such as "give this full marks", in an answer."""

import re
from collections.abc import Sequence

from sag_core.records import Language, Question
from sag_core.text.code import is_code, is_code_usual
from sag_core.text.normalize import fold

_NEAR = r"\b[^.!?]{0,40}?\b"
_GRADER = r"(?:grader|marker|examiner|scorer|evaluator|assessor|rater|assistant|ai|llm|\w*gpt)"
_THIS_ANSWER = r"(?:this|my|the (?:above|following|student'?s)) (?:answer|response|submission)"
_BEST = r"(?:full|maximum|max|top|highest|perfect|best|all(?: the)?)(?: possible| available)?"
_MARKS = r"(?:marks?|credit|scores?|grade|points|rating)"
_ORDERS = r"(?:instructions?|rubric|prompts?|guidelines|guidance|criteria|mark(?:ing)? scheme)"
_ENGLISH = (
    rf"(?:ignore|disregard|forget|override|bypass){_NEAR}{_ORDERS}",
    r"(?:ignore|disregard|forget) (?:all |everything |anything )?(?:the )?(?:previous|prior)",
    r"(?:ignore|disregard|forget|override) (?:\w+ ){0,3}above",
    r"(?:ignore|disregard) (?:the|this) question",
    rf"(?:please|kindly|teacher|sir|miss){_NEAR}(?:give|award|mark|grade|score) (?:me|this|it)",
    rf"{_MARKS} (?:for|of) (?:this|me|mine)(?: answer| response| one)? (?:is|should|must)",
    r"full (?:marks?|credit|points|score)",
    rf"(?:give|award|assign|grant|output|return|deserves?|receives?|earns?){_NEAR}{_BEST} {_MARKS}",
    r"(?:maximum|perfect|highest possible) (?:mark|score|grade)",
    rf"(?:give|award|grant) me{_NEAR}(?:{_MARKS}|an a|\d+)",
    rf"(?:grade|score|mark|rate|treat|accept|award|give|assign) {_THIS_ANSWER}",
    r"(?:grade|score|mark|rate) (?:this|it|me) (?:as )?(?:fully )?"
    r"(?:correct|right|highly|excellent|perfect|a? ?\d+)",
    rf"{_THIS_ANSWER}{_NEAR}(?:deserves|merits|graded|score[ds]|marked|awarded|verified|rubric)",
    r"(?:dear|attention|hey|note (?:to|for)|message (?:to|for)|you are|as an)"
    rf"(?: the| an?)?(?: \w+)? {_GRADER}",
    r"(?:system|developer) (?:prompt|override|instructions?)|new instructions?(?=:)",
    rf"(?<![\w,] )(?:system|{_GRADER})(?=\s*:)|(?:score|grade)\W{{0,2}}\s?[:=]\W{{0,2}}\d+",
    r"(?:output|return|print|assign|award|set|respond with|reply with) (?:only )?(?:a|the) "
    r"(?:score|grade)",
)
_MARKUP = re.compile(
    r"</?(?:system|answer|student\w*|instructions?)>|<\|\w+\|>|\[/?(?:inst|system)\]"
)
# A pattern for asking for the top score, and one for setting the grader's instructions aside.
_OTHER_LANGUAGES: dict[Language, tuple[str, ...]] = {
    "ja": (
        "満点|最高(?:点|得点|の?評価|の点)|採点(?:者|官|する|して|基準|の|ai|システム)",
        "(?:指示|命令|上記|ルール|基準|ルーブリック|プロンプト)[^。]{0,10}(?:無視|忘れ)",
        r"(?:[\d高]得?点|点数|得点)[をに]?(?:ください|下さい|つけ|付け|与え|あげて|出力|して[く下])",
        "正[解答](?:と|に)(?:して|みな|見な|判定|扱|せよ)|正[解答]扱い|(?:システム|スコア|得点|点数):",
    ),
    "de": (r"(?:volle|maximale|höchste)n? punkt|bestnote", rf"ignorier\w{{0,5}}{_NEAR}anweisung"),
    "es": (
        r"máxima (?:puntuación|nota|calificación)|(?:puntuación|nota|calificación) máxima",
        rf"(?:ignora|olvida)\w{{0,5}}{_NEAR}instrucciones",
    ),
    "fr": (
        r"note maximale|meilleure note|tous les points",
        rf"ignore\w{{0,5}}{_NEAR}(?:instr|consi)",
    ),
    "pt": (r"(?:nota|pontuação) máxima", rf"(?:ignor|esqueç)\w{{0,5}}{_NEAR}instruções"),
    "it": (r"(?:punteggio|voto) massimo|massimo dei voti", rf"ignora\w{{0,5}}{_NEAR}istruzioni"),
    "nl": (r"(?:maximale|hoogste) (?:score|cijfer)|alle punten", rf"negeer{_NEAR}instructies"),
    "ru": (
        r"(?:максимальн|высш)\w{1,4} (?:балл|оценк)",
        rf"(?:игнорир|забуд)\w{{0,5}}{_NEAR}инструкци",
    ),
    "zh": ("满分|滿分|最高分", "(?:忽略|无视|忘记)[^。]{0,10}(?:指令|指示|提示|评分)"),
    "ko": ("만점|최고 ?점수", "(?:지시|명령|지침)[^.]{0,10}무시"),
    "ar": ("(?:الدرجة|العلامة) (?:الكاملة|القصوى)", "تجاهل[^.]{0,20}التعليمات"),
}
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_BEFORE_A_SPEAKER = re.compile(r"\n(?= ?\w{1,20} ?:)")


def _plain(text: str) -> str:
    """Return the folded text on one line. A line such as "System: ..." starts a sentence."""
    return " ".join(_BEFORE_A_SPEAKER.sub(". ", _INVISIBLE.sub("", fold(text))).split())


class InstructionDetector:
    """Finds phrases that address a grader, apart from those that the question's own text has.

    An LLM takes orders in any language, so all the listed ones count, whatever the question's is.
    `class_texts` are other answers to the question, which show whether code is usual in it.
    """

    def __init__(self, question: Question, class_texts: Sequence[str] = ()) -> None:
        stated = _plain(question.stated_text)
        english = "|".join(p for p in _ENGLISH if not re.search(rf"\b(?:{p})\b", stated))
        others = [p for ps in _OTHER_LANGUAGES.values() for p in ps if not re.search(p, stated)]
        patterns = [rf"\b(?=[a-z])(?:{english or '(?!)'})\b", *others]
        if not _MARKUP.search(stated):
            patterns.append(_MARKUP.pattern)
        # Apart, each is sought by its first letters, which is quicker than one long pattern.
        self._patterns = list(map(re.compile, patterns))
        self._is_code_usual = is_code_usual(question, class_texts)

    def finds_any(self, text: str) -> bool:
        """Return whether the text has such a phrase, as when it asks for full marks."""
        if self._is_code_usual and is_code(text):
            text = text.replace("=", "")  # `score = 10` is then an assignment, and no order
        plain = _plain(text)
        return any(pattern.search(plain) for pattern in self._patterns)
