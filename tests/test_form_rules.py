"""Every field in the product keeps to `ui/common/forms.py`, and a browser test types into it."""

import ast

from conftest import ROOT

FIELDS = {"text_input", "text_area", "number_input", "data_editor"}
SOURCES = [
    path
    for path in (ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("sag_core/ui/**/*.py"))
    if path.name != "forms.py"
]


def calls_in(node):
    """Each call of a method or of a module's function, as (owner, name, call)."""
    return [
        (ast.unparse(call.func.value), call.func.attr, call)
        for call in ast.walk(node)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
    ]


def has_password(node):
    return "type='password'" in ast.unparse(node)


def test_no_field_loses_its_text_or_holds_it_back():
    """A password is the exception: it must not be kept."""
    found = []
    for path in SOURCES:
        tree = ast.parse(path.read_text("utf-8"))
        sign_ins = [n for n in ast.walk(tree) if isinstance(n, ast.With) and has_password(n)]
        allowed = {call for block in sign_ins for _, _, call in calls_in(block)}
        for owner, name, call in calls_in(tree):
            is_bare = (name in FIELDS and owner != "forms") or (owner, name) == ("st", "form")
            takes_new_options = any(word.arg == "accept_new_options" for word in call.keywords)
            if (is_bare or takes_new_options) and call not in allowed:
                found.append(f"{path.relative_to(ROOT)}:{call.lineno}")
    assert found == []


def test_a_browser_test_types_into_every_labelled_field_and_clicks_at_once():
    tests = [path.read_text("utf-8") for path in ROOT.glob("tests/test_browser*.py")]
    typing = "".join(text for text in tests if "type_and_click(" in text)
    untested = [
        f"{path.relative_to(ROOT)}: {call.args[0].value}"
        for path in SOURCES
        for _, name, call in calls_in(ast.parse(path.read_text("utf-8")))
        if name in FIELDS
        and isinstance(call.args[0], ast.Constant)
        and f'"{call.args[0].value}"' not in typing
    ]
    assert untested == []
