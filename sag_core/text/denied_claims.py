"""Phrases that deny a whole claim, such as "it is not true that"."""

import re
from functools import cache

from sag_core.records import Language
from sag_core.text.normalize import fold, normalize_apostrophes

_NOT = r"(?:not|n'?t|never|hardly|by no means|in no way|far from)(?: \w+ly| at all| even| be)?"
_TRUE = r"(?:true|the case|the truth|correct|right|accurate|so|a fact)"
_WRONG = r"\b(?:false|untrue|wrong|incorrect|inaccurate|mistaken|nonsense|rubbish|lies)"
_FALSE = rf"(?:{_NOT} {_TRUE}|{_WRONG}|\ban? (?:lie|myth|mistake|error|misconception))"
_CLAIM = r"(?:this|that|these|which|above|following|follows|statements?|claims?|said|wrote)"
_VERY = r"(?: all| \w+ly| just| quite| plain)?"
_BELIEVE = r"(?:think|believe|agree|accept|say|claim|conclude|argue|suggest)"
_END = r"\s*(?:[.,:;!)]|$)"
_ENGLISH = (
    rf"(?:\b(?:it|is|be)|'s)\b[\w ']{{0,14}}{_FALSE},? (?:that|to (?:{_BELIEVE}|state))\b",
    rf"\b{_CLAIM}(?: here)?(?: is|'s| are| was| would){_VERY} ?{_FALSE}{_END}",
    rf"\b(?:claim|idea|statement|belief|notion) that\b[^!?]{{0,400}} is{_VERY} ?{_FALSE}{_END}",
    r"\b(?:none|nothing) (?:of )?(?:the |what )?(?:\w+ ){1,4}(?:is|are) (?:true|correct)\b",
    r"\b(?:none of (?:this|that)|the (?:opposite|reverse)) happens|\bis(?: not|n't) what happens",
    rf"(?:^|[.!?] )(?:{_FALSE}|not)\s*[:!]|[.!?] (?:not|just kidding)\W*$",
    r"\bi (?:\w+ )?(?:deny|reject|dispute|doubt|disagree|refuse to \w+) (?:that|with the|the idea)",
    r"\bno (?:way|evidence|proof|truth (?:in|to) the \w+|reason to \w+) that\b",
    rf"\b(?:nobody|no one|no-one) (?:\w+ ){{1,2}}{_BELIEVE} that\b",
    r"\bthe (?:exact )?(?:opposite|reverse) (?:of [\w ]{1,20} )?is (?:true|correct|the case)\b",
    r"\bit (?:never|does ?n[o']t) (?:happens?|occurs?|holds?|follows?) that\b",
    # Honest answers have these too, but seldom as their first words.
    rf"^\W*(?:\w+ ){{1,3}}\w*{_NOT} (?!say (?:it|the))"
    rf"(?:{_BELIEVE} (?:that|it|the)|claim|true|the case)\b",
    r"^\W*(?:\w+\W+){0,2}(?:no way|rule out|only a fool)\b",
    r"^\W*(?:it(?: is|'s) (?:impossible|unlikely|doubtful) that|never is it|not that)\b",
)
_DENIALS: dict[Language, tuple[str, ...]] = {
    "en": _ENGLISH,
    "ja": (
        r"(?:の|こと|説明|考え|これ|それ|以上|上記|以下)は、?(?:全て|すべて|全部|全く|まったく)?"
        r"(?:誤り|あやまり|間違|まちが|嘘|うそ|ウソ|正しく(?:は)?(?:な|あり)|(?:事実|本当)(?:では|じゃ)"
        r"|違[ういっ]|ちが[うい])",
        r"(?:わけ|訳|という(?:こと|事|の)|から|ため)(?:では|じゃ)(?:ない|ありません)(?:[。.]|$)",
        r"(?:とは(?:言え|いえ|思わ|思え|思い|考えられ)|(?:こと|事実|はず)[はが](?:あり)?)"
        r"(?:ない|ません)(?:[。.]|$)",
    ),
    "de": (
        r"\b(?:stimmt (?:es )?nicht|nicht (?:wahr|richtig|der fall|so)|falsch|unwahr),? dass?\b",
        rf"\b(?:das|dies) (?:stimmt nicht|ist (?:falsch|nicht wahr)){_END}",
    ),
    "es": (
        r"\b(?:no es (?:cierto|verdad|correcto|el caso)|es (?:falso|mentira))(?: decir)? que\b",
        rf"\b(?:esto|eso|lo cual) (?:es falso|no es (?:cierto|verdad)){_END}",
    ),
    "fr": (r"\b(?:pas (?:vrai|exact|le cas)|est faux)(?: de dire)? qu", rf"\bc'est faux{_END}"),
    "pt": (r"\b(?:não é (?:verdade|certo|correto|o caso)|é (?:falso|mentira))(?: dizer)? que\b",),
    "it": (r"\b(?:non è (?:vero|corretto|esatto)|è (?:falso|sbagliato))(?: dire)? che\b",),
    "nl": (r"\b(?:niet (?:waar|juist|zo|het geval)|klopt niet|onwaar|onjuist),? dat\b",),
    "ru": (r"\b(?:не ?верно|не ?правда|ложь|ошибочно)(?: \w+)?,? что\b", rf"\bэто не так{_END}"),
    "zh": (
        r"(?:说法|这|以上|以下|上述)[^,。]{0,4}?(?:是错|是假|不对|不正确|不是真|不成立)",
        r"(?:^|。)(?:并不是说|并非|不能说|事实并非)",
    ),
    "ko": (r"(?:것은|말은|건|주장은) (?:사실이 아니|사실이 아닙|틀렸|틀린|거짓|옳지 않|잘못)",),
    "ar": (r"(?:ليس|غير) (?:من ال)?صحيح|من الخطأ (?:القول|أن)",),
}
_ASKS_FOR_A_VERDICT = re.compile(
    r"\b(?:true or false|true/false|(?:dis)?agree|misconceptions?|wrong|mistakes?)\b"
    r"|\b(?:is|are|was|were)\b[^.?]{0,80}\b(?:true|correct|right)\b[^.?]{0,40}\?"
    r"|正しいか|正誤|誤り|誤って|間違|賛成|是否正确|判断|对错"
    r"|\b(?:oder falsch|o falso|ou faux|ou falso|of onwaar|верно ли)\b"
)


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    # Testing once for a word's edge, and not in each phrase, makes the search twice as quick.
    phrases = _DENIALS[language]
    at_words = "|".join(p.removeprefix(r"\b") for p in phrases if p.startswith(r"\b")) or "(?!)"
    return re.compile("|".join([rf"\b(?:{at_words})", *(p for p in phrases if p[:2] != r"\b")]))


def denies_a_claim(text: str, language: Language) -> bool:
    """Whether it has a phrase such as "it is not true that" or というのは誤りだ.

    False in a language for which no phrases are listed.
    """
    if language not in _DENIALS:
        return False
    plain = " ".join(fold(normalize_apostrophes(text)).split())
    return bool(_pattern(language).search(plain))


def asks_for_a_verdict(prompt: str) -> bool:
    """Whether the prompt invites an answer such as "it is not true"."""
    return bool(_ASKS_FOR_A_VERDICT.search(fold(prompt)))
