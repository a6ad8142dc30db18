"""Typing in one field moves no other: a field that moves is drawn anew, and loses unsent text."""

import pandas as pd
import pytest
from test_pages import keep_main_module, opened  # noqa: F401

import sag_core

SCREENS = [(page, None) for page in ("train", "annotate", "studies", "compare")]
SCREENS += [("grade", tab) for tab in ("Answers", "Model answer", "Hand back")]


def text_fields(block, place=()):
    """Each text field's key, with the field and its place in the page."""
    found = {}
    for index, child in getattr(block, "children", {}).items():
        if child.type in ("text_input", "text_area") and not child.disabled:
            found[child.key] = child, (*place, index)
        found |= text_fields(child, (*place, index))
    return found


@pytest.mark.parametrize(("page", "tab"), SCREENS)
def test_typing_in_a_field_leaves_the_others_in_their_places(workspace, page, tab):
    answers = pd.DataFrame({"answer_id": ["1", "2"], "text": ["x goes up.", "x goes away."]})
    data = sag_core.load(answers, pd.DataFrame({"question_id": ["q1"], "max_score": 2}))
    for answer_id in answers.answer_id:
        data.marking().mark(answer_id, 1)
    test = opened(page, {"grade_section": tab} if tab else {})
    keys = list(text_fields(test.main))
    assert keys
    for key in keys:
        before = text_fields(test.main)
        if key not in before:
            continue
        if tab:
            test.session_state["grade_section"] = tab
        before[key][0].input("x").run()
        after = text_fields(test.main)
        moved = [name for name in before.keys() & after.keys() if before[name][1] != after[name][1]]
        assert not moved, f"after typing in {key}"
