"""The words by which a header says who answered, and the tests for columns of names or numbers."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from sag_core.formats.files.sheets import header_key
from sag_core.formats.people.rounded_ids import is_rounded

_LONGEST_HEADER = 60
_FEWEST_NAMES = 5


def _any_of(words: str) -> re.Pattern[str]:
    """Return a pattern that matches any of these words.

    Each word is a regular expression, for a header without its spaces and punctuation.
    """
    return re.compile("|".join(words.split()))


MAIL_WORD = _any_of("e?mails? courriels? correos? メール")
SCHOOL_NUMBER_WORD = _any_of("sis(user)?ids? idnumbers? idナンバー?")
_NAME_WORD = _any_of(f"""
    {MAIL_WORD.pattern} {SCHOOL_NUMBER_WORD.pattern} loginids?
    [flms]?names? (pr[eé])?noms? nombres? apellidos? (cog|sobre)?nome (voor|achter)?naam namen
    (för|efter)?namn (for|etter|efter)?navn (etu|suku)?nimi nazwisko imię jméno příjmení
    soyad[ıi]? имя фамилия отчество фио 이름 성명 姓 名 名字 苗字 氏名 名前 なまえ しめい
    ふりがな フリガナ フルネーム
""")
_PART_OF_A_NAME = _any_of("""
    first last sur given family middle initials? nick alias login [flm]?nm カナ かな
""")
"""Alone, these may also head scores or dates."""
_PLACE_WORD = _any_of("schools? class")
"""A "School email" is a person's, and a "Middle school" is not."""
_GROUP_WORD = _any_of("group team")
"""A "Team name" may be a list of people, or a number."""
_PERSON_WORD = _any_of("""
    students? stud stu pupils? learners? participants? candidates? respondents? examinees?
    authors? writers? users? persons? people childs? children kids?
    who (submitted|written|answered|completed)by
    schüler(in|innen)? teilnehmer(in|innen)? studierende[rn]? studentin [eé]l[eè]ves?
    [eé]tudiante?s? alumn[oa]s? estudiantes? alun[oa]s? student[ei] leerling(en)?
    生徒 学生 児童 受験者 回答者 解答者 提出者 학생
""")
_WORD_BESIDE_A_NAME = _any_of("""
    full fore legal preferred display real maiden second parents? guardians? members?
    your my the of and or what is are please enter type write print here address id number
    sortable optional sis completo? de del da do y e et und vor nach adresse famille dirección
    electrónico の お ユーザー? アドレス を入力してください
""")
_NUMBERED = f"{_PERSON_WORD.pattern}|matric(ulation)?|matrikel|roll|enroll?ment|学籍|出席|受験"
_NUMBER_HEADER = _any_of(f"""
    ({_NUMBERED})(id|idnumber|number|num|no|nr|nummer|code|番号)
    (id|num[eé]ro|n[uú]mero)(of|de|d)?({_PERSON_WORD.pattern}) matr[ií]c[ou]l[ae] 学号 학번
""")
_KINDS = (_NAME_WORD, _PART_OF_A_NAME, _PLACE_WORD, _GROUP_WORD, _PERSON_WORD, _WORD_BESIDE_A_NAME)
_ENDS_IN_A_NAME = re.compile(f"(full|{_PART_OF_A_NAME.pattern})name$")
_SHORT_HEADERS = ("fn", "ln", "성", "氏")
_TWO_WORDS = re.compile(r"[^\W\d]{2}\d*[,\s]+[^\W\d]{2}")
_WHOLE_NUMBER = re.compile(r"([0-9]+)[.,]00?")
EMAIL_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@.]{1,63}\.[^\s@]{1,190}")
PARTICLES = ("de", "del", "da", "di", "la", "le", "van", "von", "der", "den", "bin", "al")


def header_letters(header: str) -> str:
    """Return the header in lower case, with only its letters and nothing that stood in brackets."""
    return re.sub(r"\(.*\)|[\W\d]", "", header_key(header[:_LONGEST_HEADER]))


@lru_cache(maxsize=4096)
def _kinds_of_words(header: str) -> frozenset[re.Pattern[str]]:
    """Return the lists whose words make up the whole header; empty if it has any other word."""
    letters = header_letters(header)
    up_to: dict[int, frozenset[re.Pattern[str]]] = {0: frozenset()}
    for start in range(len(letters)):
        if start not in up_to:
            continue
        for end in range(start + 1, len(letters) + 1):
            for kind in _KINDS:
                if kind.fullmatch(letters, start, end):
                    up_to[end] = up_to.get(end, frozenset()) | up_to[start] | {kind}
    return up_to.get(len(letters), frozenset())


def is_name_header(header: str) -> bool:
    """Return whether the header says that its column holds names or addresses.

    It must have nothing but such words, so "Name the gas" does not count.
    """
    if not _NAME_WORD.search(header_letters(header)):  # quicker, for the cells of other rows
        return False
    return _kinds_of_words(header) & {_NAME_WORD, _GROUP_WORD} == {_NAME_WORD}


def ends_in_a_name(header: str) -> bool:
    """Return whether the header ends as "Recipient first name" does, whatever comes before."""
    return bool(_ENDS_IN_A_NAME.search(header_letters(header)))


def holds_names(header: str, cells: Sequence[str]) -> bool:
    """Return whether a column with these filled cells holds people's names."""
    if is_name_header(header):
        return True
    kinds = _kinds_of_words(header)
    is_part = _PART_OF_A_NAME in kinds and _PLACE_WORD not in kinds
    if is_part or _NAME_WORD in kinds or header_letters(header) in _SHORT_HEADERS:
        return any(map(str.isalpha, "".join(cells)))
    if kinds == {_PERSON_WORD}:
        return not all(map(_is_code, cells))
    names = {cell for cell in cells if _looks_like_a_full_name(cell)}
    # Schools and ethnic groups look like names too, but they repeat.
    return len(names) >= max(_FEWEST_NAMES, 0.8 * len(cells))


def _is_code(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and not _TWO_WORDS.search(cell[:200])


def _looks_like_a_full_name(cell: str) -> bool:
    words = [word for word in cell[:200].replace(",", " ").split() if word not in PARTICLES]
    return 2 <= len(words) <= 4 and all(
        word[0].isupper() and re.sub(r"[-.'’]", "", word).isalpha() for word in words
    )


@lru_cache(maxsize=4096)
def heads_student_numbers(header: str) -> bool:
    """Return whether the header is one such as "Student ID" or "Pupil"."""
    letters = header_letters(header)
    return bool(_NUMBER_HEADER.fullmatch(letters) or _PERSON_WORD.fullmatch(letters))


def student_number(columns: Mapping[str, str]) -> str:
    """Return the student's number among an answer's own columns; empty if there is none.

    A bare "ID" is none, as it often only counts the rows. Nor is a number that was rounded.
    """
    for header, cell in columns.items():
        if heads_student_numbers(header) and _is_code(cell) and not is_rounded(cell):
            # A spreadsheet drops the zeros of 007 when it saves the file.
            return without_decimals(cell).casefold().lstrip("0") or "0"
    return ""


def without_decimals(cell: str) -> str:
    """Return an id as it was issued. A column with a gap is often saved with 7001.0 for 7001."""
    found = _WHOLE_NUMBER.fullmatch(cell := cell.strip())
    return found[1] if found else cell
