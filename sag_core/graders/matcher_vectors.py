"""A check that a stored model grades with the word vectors that its matcher had in training.

They are too large to copy into every run, and a setting or a new download can change them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sag_core.errors import SagError
from sag_core.records import Language, Question
from sag_core.rubric import get_matcher
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import read_record, write_record
from sag_core.text import rules_of

_FILE = "matcher-vectors.json"


@dataclass(frozen=True)
class _Vectors:
    encoder: str
    checksum: str


def record_vectors(folder: Path, settings: TrainSettings, questions: Iterable[Question]) -> None:
    """Note in a model's folder the word vectors that these questions are matched with, if any."""
    languages = {q.language for q in questions if settings.matcher_for(q) == SemanticMatcher.name}
    if languages:
        write_record(folder / _FILE, {language: _in_use(language) for language in languages})


def check_vectors(folder: Path) -> None:
    """Raise SagError if the matcher's word vectors are not the ones noted in the folder."""
    if not (folder / _FILE).exists():
        return
    for language, then in read_record(folder / _FILE, dict[Language, _Vectors]).items():
        now = _in_use(language)
        if now.checksum != then.checksum:
            variable = (
                "SAG_ENCODER_EN" if rules_of(language).is_english else "SAG_ENCODER_MULTILINGUAL"
            )
            raise SagError(
                f"This grader matched its rubric with the word vectors of {then.encoder}, and "
                f"{now.encoder} now gives other ones, which would change its scores. Set "
                f"{variable} to the encoder as it was, or train again."
            )


def _in_use(language: Language) -> _Vectors:
    matcher = get_matcher(SemanticMatcher.name, language)
    assert isinstance(matcher, SemanticMatcher)
    return _Vectors(matcher.vectors.encoder.name, matcher.vectors.checksum)
