"""The few words of our own that students read, in the language of the questions."""

from typing import NamedTuple


class Headings(NamedTuple):
    """The headings on a feedback page. A teacher can replace each."""

    credited: str
    missing: str
    total: str
    mistakes: str
    compare: str
    """Above a model answer."""
    any_of: str
    """Above a list of which some entries are missing. Their number replaces its `#`."""

    def any(self, count: int) -> str:
        """Return the words above a list of which `count` entries are missing."""
        return self.any_of.replace("#", str(count))


_HEADINGS = {
    "ar": "ما أصبت فيه|ما ينقص الإجابة|المجموع|غير صحيح|قارن بالإجابة النموذجية|# مما يلي:",
    "de": "Gewertet|Es fehlt noch|Gesamt|Nicht richtig|Zum Vergleich: die Musterlösung|# davon:",
    "en": "Credited|Still needed|Total|Not correct|Compare with the model answer|Any # of these:",
    "es": "Aciertos|Falta|Total|Incorrecto|Compara con la respuesta modelo|# de estas:",
    "fr": "Acquis|Il manque|Total|Incorrect|À comparer avec le corrigé|# parmi :",
    "it": "Corretto|Manca|Totale|Non corretto|Confronta con la risposta modello|# tra:",
    "ja": "できている点|足りない点|合計|誤り|模範解答と比べましょう|次のうち#つ：",
    "ko": "잘한 점|부족한 점|합계|틀린 점|모범 답안과 비교해 보세요|다음 중 #가지:",
    "nl": "Goed|Ontbreekt nog|Totaal|Niet juist|Vergelijk met het modelantwoord|# hiervan:",
    "pt": "Acertos|Falta|Total|Incorreto|Compare com a resposta modelo|# destes:",
    "ru": "Засчитано|Не хватает|Итого|Неверно|Сравните с образцом ответа|# из этого списка:",
    "zh": "得分点|尚缺要点|总分|错误之处|请对照参考答案|以下任意#点：",
}


def default_headings(language: str) -> Headings:
    """Return the headings in this language, or else in English. A teacher can type their own."""
    return Headings(*_HEADINGS.get(language, _HEADINGS["en"]).split("|"))
