"""The words by which other people's tables head what we have columns for.

Each pattern is for a header's `header_key`.
"""

import re

from sag_core.formats.files.sheets import header_key

_QUESTION = "(question|q|item|prompt|problem|task|exercise)"
_MODEL = (
    "model|reference|correct|right|sample|expected|ideal|example|suggested|desired|ref|gold(en)?"
    "|teachers?|instructors?|standard|true|target|key"
)

TEXT = re.compile(
    "(students?|pupils?|learners?|users?|candidates?|provided|submitted|given|your|written|stu)'?s?"
    "(answers?|ans|responses?|texts?)(text)?|(answer|response|essay|full|submission)text"
)
BARE_TEXT = re.compile(
    "responses?|answers?|ans|essay|submission|reply|解答|回答|答案|学生答案|(schüler)?antwort|respuesta"
    "|r[eé]ponse|resposta|risposta|antwoord|jawaban|cevap|ответ|답안"
)
"""These may as well head a teacher's own answers."""
REFERENCE = re.compile(
    f"(?:(?:{_MODEL})(?:answers?|ans|responses?)|answerkey|references?|solution|模範解答|正答例?|解答例"
    "|参考答案|标准答案|musterlösung|respuestamodelo|corrigé)(?P<number>[0-9]{0,2})"
)
LIKE_A_REFERENCE = re.compile(
    f"({_MODEL})(answer|response|solution|text).*|exemplars?|groundtruth|goldstandard|正解|key"
)
PROMPT = re.compile("questions?|questiontext|問題文?|設問|問い|问题|题目|frage|pregunta")
LIKE_A_PROMPT = re.compile(
    f"{PROMPT.pattern}|{_QUESTION}(text|prompt|stem|body|content|statement|description)"
    "|task|stem|problem|aufgabe|questão|domanda|vraag|soal|soru|вопрос"
)
QUESTION_ID = re.compile(rf"{_QUESTION}(id|no\.?|nr\.?|num(ber)?|#)|essayset|問題番号")
LIKE_A_QUESTION_ID = re.compile(f"{QUESTION_ID.pattern}|{_QUESTION}(name|code|key)?")
ANSWER_ID = re.compile("(student)?(response|submission|answer|essay|custom)(id|no|number)")
MAXIMUM = re.compile(
    r"(max(imum)?\.?|full|possible|total|available)(score|points?|marks?|grade|pts|punkte|punktzahl)"
    r"|(score|points?|marks?)(possible|max|available)|max(imum)?\.?|outof|配点|満点|满分"
)
CRITERIA = re.compile(
    "(scoring|grading|marking)?(criteria|criterion|rubrics?)(text|for[a-z]+)?"
    "|(scoring|grading|mark(ing)?)(scheme|guide(lines)?)|採点基準|评分标准"
)
SPLIT = re.compile("(data)?set|subset|partition|fold|(data)?split(name)?")
SCORE = re.compile(
    "score|(?<!re)mark|grade(?!level|r)|point|pts|rating|label|accuracy|^(is)?correct(ness)?$"
    "|^gold$|^human|得点|点数|採点|評価|分数|得分|punkte|bewertung|^not[ae]$|puntuaci|nilai"
)
"""This is searched for, as it may be any part of a header."""
RATER = re.compile(
    "(?:score|marks?|grade|rating|label|human|rater|grader|annotator|marker|judge|coder|teacher)+"
    "(?P<name>[0-9]{1,2}|[a-e]|me|other)(?:score|marks?|grade|rating|label)?"
)
_OF_A_SCORE = "(score|grade|label|marks?|points|rating)"
OF_OUTPUTS = {
    "question_id": (QUESTION_ID.pattern, "item"),
    "answer_id": (ANSWER_ID.pattern, r"id|\(key\)"),
    "predicted": (
        f"(pred(icted|iction)?s?|ypred){_OF_A_SCORE}?|(llm|model|gpt|ai|auto){_OF_A_SCORE}",
        _OF_A_SCORE,
    ),
    "grader": ("model(name|id)?|llm|system",),
    "rationale": ("reason(ing)?|explanation|justification|feedback",),
}
"""For the columns of a grader's outputs, the likelier pattern first."""
REPEAT = re.compile("(llm|run|trial|sample|pred(iction)?)(?P<number>[0-9]{1,2})")


def last_step(header: str) -> str:
    """Return the `header_key` of a header, or of a nested field's own name."""
    is_path = re.fullmatch(r"[^\s.]*(\.[^\s.]+)*\.[^\W\d]\w+", header[:200])
    return header_key(header.rpartition(".")[2] if is_path else header)
