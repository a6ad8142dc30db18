"""The languages of an import's questions, seen beside each other and beside the stored ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sag_core.records import Answer, Language, Question
from sag_core.rubric import negation_caveat
from sag_core.text import detect_language, rules_of

_NAMED = 8


def detected_language(
    question: Question, answers: Sequence[Answer], default: Language = "en"
) -> Language:
    """Return the language of the answers, or of the question's own text where they do not tell."""
    keyphrases = (row.keyphrase for row in question.rubric.rows)
    context = [question.prompt, question.reference, *keyphrases]
    return detect_language((answer.text for answer in answers), context, default)


def with_final_languages(
    stored: Mapping[str, Question],
    questions: Mapping[str, Question],
    answers: Mapping[str, Sequence[Answer]],
) -> dict[str, Question]:
    """Return the questions of `answers`, which an import touched, each with its language.

    One whose answers are only numbers or terms takes the language of most others. A file that
    repeats a detected language, as an export does, changes nothing.
    """
    counts = Counter(question.language for question in questions.values())
    del counts["en"]  # it may be only the default
    usual = max(counts, key=counts.__getitem__, default="en")
    if 2 * counts[usual] < len(questions):
        usual = "en"
    final = {}
    for name, of_question in answers.items():
        question, old = questions[name], stored.get(name)
        if not question.stated_language:
            if usual not in ("en", question.language):
                question = replace(
                    question, language=detected_language(question, of_question, usual)
                )
        elif (
            old
            and not old.stated_language
            and old.language == question.language == detected_language(question, of_question, usual)
        ):
            question = replace(question, stated_language=None)
        final[name] = question
    return final


def language_notes(stored: Mapping[str, Question], questions: Mapping[str, Question]) -> list[str]:
    """Return notes on a language that was detected anew, or whose negation is not understood."""
    changed: dict[tuple[Language, Language], list[str]] = {}
    caveats: dict[str, None] = {}
    for name, question in questions.items():
        old = stored.get(name)
        if old and old.language != question.language and not question.stated_language:
            changed.setdefault((old.language, question.language), []).append(name)
        if question.rubric and not (old and old.rubric and old.language == question.language):
            caveats[negation_caveat(question.language)] = None
    return [
        *(
            f"Now read as {rules_of(new).name}, and no longer as {rules_of(old).name}: question "
            f"{', '.join(names[:_NAMED])}{' and others' if names[_NAMED:] else ''}. "
            "Stored runs and scores stay as they are."
            for (old, new), names in changed.items()
        ),
        *filter(None, caveats),
    ]
