"""Sphinx's settings. Build with ``make docs``."""

from skradiomics import __version__

project = "skradiomics"
copyright = "2027, the skradiomics developers"
release = __version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "write_computation_times": False,
}
html_theme = "furo"
html_title = "skradiomics"
html_static_path = ["_static"]
html_css_files = ["manual.css"]


def skip_scikit_learns_plumbing(app, what, name, member, skip, options):
    is_plumbing = name.endswith("_request") or name in ("get_metadata_routing", "get_params", "set_params")
    return True if is_plumbing else None


def setup(app):
    app.connect("autodoc-skip-member", skip_scikit_learns_plumbing, priority=100)
