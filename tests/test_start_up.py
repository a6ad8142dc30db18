"""What keeps the commands quick to start: the libraries that they do without."""

from alembic.script import ScriptDirectory
from conftest import add, run_python
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nltk.stem.snowball import EnglishStemmer
from sklearn.feature_extraction.text import HashingVectorizer

import sag_core
from sag_core.graders.reference.learning.kernels import spellings
from sag_core.store.database.engine import FORMAT, migration_config
from sag_core.text.languages.english_stems import english_stem
from sag_core.text.normalize import fold

SLOW_IMPORTS = {"alembic", "captum", "nltk", "scipy.stats", "sklearn", "torch"}
WORD_PARTS = """a e i o y b d l t s w ' ’ gener commun organ real at bl iz tt ed eed ing ly ies sses
ization ational fulness iveness biliti enci ator alli logi icate ative ical ement ion er"""


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORD_PARTS.split()), max_size=5).map("".join))
@example("realization")
@example("Organizes")
@example("skies")
def test_english_stems_are_nltks(word):
    assert english_stem(word) == EnglishStemmer().stem(word)


def test_spellings_are_scikit_learns_hashed_ngrams():
    texts = ["A cell's  wall, a CELL", "", "海風が吹く", "x", "Straße\nİ 😀"]
    theirs = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), binary=True, alternate_sign=False
    ).transform(map(fold, texts))
    assert abs(spellings(texts) - theirs).max() < 1e-12
    assert spellings([]).nnz == 0


def test_the_format_is_the_last_migration(workspace):
    with workspace.reading() as connection:
        assert ScriptDirectory.from_config(migration_config(connection)).get_heads() == [FORMAT]


def test_everyday_commands_import_no_slow_library(workspace, tmp_path):
    rows = "".join(f"{n},{'it is warm ' * (n % 3)}water {n},{n % 3}\n" for n in range(40))
    add(workspace, a_csv=f"answer_id,text,score\n{rows}")
    sag_core.open_dataset("d").train("quick", name="r")
    (new := tmp_path / "new.csv").write_text("text\nIt is warm.\n")
    commands = [
        ["evaluate", "r"],
        ["grade", "r", str(new)],
        ["hand-back", "d", "--out", str(tmp_path)],
    ]
    code = (
        "import sys; from sag_core.cli import app\n"
        f"for command in {commands}: app(command, standalone_mode=False)\n"
        f"print('imported:', *sys.modules.keys() & {SLOW_IMPORTS})"
    )
    assert run_python(code).splitlines()[-1] == "imported:"
