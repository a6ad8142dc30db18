"""Sphinx's settings for the manual. Build it with `sphinx-build -W docs build/manual`."""

project = "SAG Lens"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
# index.rst includes it, so that the repository and the site open with the same page.
exclude_patterns = ["README.md"]

# Headings get the anchors that GitHub gives them, so one link works in both places.
myst_heading_anchors = 4
# Pygments has no lexer for the blocks that are marked `csv`.
suppress_warnings = ["misc.highlighting_failure"]
smartquotes = False

# Docstrings put code between single backticks.
default_role = "code"
autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    # Users never construct these objects, and only the commands need the other members.
    "exclude-members": "__init__, __new__, stored, exhibits, main_exhibits",
}
autodoc_class_signature = "separated"
autodoc_typehints = "none"
add_module_names = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "SAG Lens"
html_favicon = "../sag_core/ui/sign_in/icon.svg"
html_show_copyright = False
html_copy_source = False
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_theme_options = {
    "light_css_variables": {"color-brand-primary": "#1F6CAB", "color-brand-content": "#1F6CAB"},
    "dark_css_variables": {"color-brand-primary": "#3B8FD6", "color-brand-content": "#3B8FD6"},
}
