"""An erased visitor leaves no bytes behind, and erasing cannot keep the store busy."""

import random
import sqlite3
import time
from types import SimpleNamespace

import pytest
from byte_search import files_holding
from conftest import add

from sag_core.hosting import cleanup
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.datasets import delete_dataset, load_answers
from sag_core.store.deleting import wipe_schedule
from sag_core.store.deleting.wipe_schedule import wipe_if_due
from sag_core.store.hosted.visitors import (
    admit_visitor,
    delete_expired,
    delete_visitor,
    find_visitor,
)


def visitor_with(workspace, text):
    _, own = admit_visitor(workspace.home)
    add(own, a_csv=f"text\n{text}\n")
    return own


@pytest.fixture
def slow_wipes(monkeypatch):
    """A clock on which every wipe takes a second, with the times at which they began."""
    clock, wipe = SimpleNamespace(now=0.0, wipes=[]), wipe_schedule.wipe_deleted
    clock.time = clock.monotonic = lambda: clock.now

    def timed_wipe(home):
        clock.wipes.append(clock.now)
        clock.now += 1
        wipe(home)

    monkeypatch.setattr(wipe_schedule, "time", clock)
    monkeypatch.setattr(wipe_schedule, "wipe_deleted", timed_wipe)
    return clock


@pytest.mark.parametrize("how", ["deleted", "expired"])
def test_no_text_is_left_among_other_peoples_rows(workspace, monkeypatch, how):
    draw, (_, own) = random.Random(0), admit_visitor(workspace.home)
    for turn in range(3):
        for owner, word in ((own, "erased"), (workspace, "kept")):
            ids = draw.sample(range(10**6), 60)
            rows = "".join(f"{word}{n},{f'{word} ' * draw.randint(1, 40)}\n" for n in ids)
            dataset, _ = add(owner, f"{word} {turn % 2}", a_csv=f"answer_id,text\n{rows}")
            if owner == own and turn == 1:
                delete_dataset(dataset)
    assert files_holding(workspace.home, "erased")
    if how == "deleted":
        delete_visitor(own)
    else:
        later = time.time() + 8 * 24 * 3600
        monkeypatch.setattr(time, "time", lambda: later)
        delete_expired(workspace.home)
    assert not files_holding(workspace.home, "erased")
    assert len(load_answers(dataset)) == 120


def test_wipes_take_a_twentieth_of_the_time_and_none_is_forgotten(workspace, slow_wipes):
    for number in range(8):
        delete_visitor(visitor_with(workspace, f"private {number}"))
        slow_wipes.now += 4
    assert slow_wipes.wipes == [0, 21]
    slow_wipes.now = 41
    for _ in range(2):
        wipe_if_due(workspace.home)
        slow_wipes.now += 100
    assert slow_wipes.wipes == [0, 21, 41]
    assert not files_holding(workspace.home, "private 7")


def test_a_workspace_that_never_held_anything_causes_no_wipe(workspace, slow_wipes):
    key, own = admit_visitor(workspace.home)
    delete_visitor(own)
    assert (find_visitor(workspace.home, key), slow_wipes.wipes) == (None, [])


def test_the_app_repeats_a_wipe_that_failed(workspace, slow_wipes, monkeypatch):
    def fail(home):
        raise sqlite3.OperationalError("database is locked")

    with monkeypatch.context() as patch:
        patch.setattr(wipe_schedule, "wipe_deleted", fail)
        delete_visitor(visitor_with(workspace, "private words"))
    assert files_holding(workspace.home, "private words")
    slow_wipes.now += 60
    monkeypatch.setenv("SAG_MODE", "demo")
    monkeypatch.setattr(cleanup, "_POLL_SECONDS", 0.01)
    with cleanup.cleaning_up(workspace.home):
        deadline = time.monotonic() + 60
        while any(workspace.home.glob("wipes/*.request")) and time.monotonic() < deadline:
            time.sleep(0.02)
    assert not files_holding(workspace.home, "private words")


def test_a_returning_visitor_does_not_wait_for_a_writer(workspace, monkeypatch):
    key, own = admit_visitor(workspace.home)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    with exclusive(open_engine(workspace.home), WHOLE_STORE):
        assert find_visitor(workspace.home, key) == own
