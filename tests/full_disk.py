"""Delete and empty the trash on a really full disk, and print what happened as JSON.

`test_emptying.py` runs this with a small file system of its own, mounted at the given folder.
"""

import contextlib
import json
import random
import shutil
import sqlite3
import sys
from pathlib import Path

from byte_search import files_holding

from sag_core.cli import main
from sag_core.store.database.engine import open_engine

disk, inputs = map(Path, sys.argv[1:])
home, draw = disk / "home", random.Random(0)


def sag(*arguments):
    sys.argv = ["sag", *map(str, arguments)]
    with contextlib.redirect_stdout(sys.stderr):
        try:
            main()
        except SystemExit as ended:
            assert not ended.code, (arguments, ended.code)
    open_engine(home).dispose()  # as when a command's process ends


def add(name, word, count):
    rows = (f"{word}{n},{f'{word} {draw.random()} ' * 30}\n" for n in range(count))
    (file := inputs / f"{word}.csv").write_text("".join(["answer_id,text\n", *rows]))
    sag("import", name, file)


def fill():
    with (disk / "filler").open("ab", buffering=0) as stream, contextlib.suppress(OSError):
        while True:
            stream.write(bytes(4096))
    assert shutil.disk_usage(disk).free == 0


def empty(word):
    sag("trash", "empty", "--yes")
    return {"freed": shutil.disk_usage(disk).free, "text": files_holding(home, word)}


add("kept", "kept", 20)
add("old", "quetzal", 4000)
add("kept", "axolotl", 4000)
sag("undo", "kept")
fill()
results = {"undone import": empty("axolotl")}
fill()
sag("delete", "dataset", "old", "--yes")
results["data set"] = empty("quetzal")
with contextlib.closing(sqlite3.connect(home / "sag.sqlite")) as database:
    results["check"] = database.execute("PRAGMA integrity_check").fetchone()[0]
    results["answers"] = database.execute("SELECT count(*) FROM answers").fetchone()[0]
print(json.dumps(results))
