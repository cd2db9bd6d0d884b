"""Sphinx's settings. ``make docs`` builds the site, with no network, into build/docs."""

import re

import skhier

project = "skhier"
release = skhier.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_templates"]
templates_path = ["_templates"]
html_theme = "furo"
html_title = project
html_show_copyright = False
highlight_language = "python"

# The pages are written as GitHub renders them: the same anchors, and equations between dollars.
myst_heading_anchors = 4
myst_enable_extensions = ["dollarmath"]

autosummary_ignore_module_all = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    # Only plot_* is run. The example of topics needs a download, so it is only shown.
    "ignore_pattern": r"(^|[\\/])(?!plot_|topics_)[^\\/]*$",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "show_signature": False,
    "write_computation_times": False,
}


def link_to_the_gallery(app, page, source):
    """In the repository a link leads to an example's script, and on the site to its page."""
    source[0] = re.sub(
        r"\(\.\./examples/(plot_\w+|topics_\w+)\.py\)", r"(gallery/\1.rst)", source[0]
    )


def is_scikit_learns(app, what, name, member, skip, options):
    """Leave out inherited methods such as ``get_params``, which scikit-learn's manual covers."""
    return skip or str(getattr(member, "__module__", "")).startswith("sklearn")


def setup(app):
    app.connect("source-read", link_to_the_gallery)
    app.connect("autodoc-skip-member", is_scikit_learns)
