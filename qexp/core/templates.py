"""Filling in the templates in qexp/templates/, which lay out what users read."""

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("qexp"),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    undefined=jinja2.StrictUndefined,
    extensions=["jinja2.ext.do"],
    trim_blocks=True,
    lstrip_blocks=True,
)
# So that `score | spec(".5g")` takes Python's format specifications.
_TEMPLATES.filters["spec"] = format


def render(name: str, **values: object) -> str:
    """Fill in a template. Values are escaped if it is HTML, and are never run as templates.

    Args:
        name: The template's file name without ".jinja", such as "report.html".
        **values: The data and the functions that it uses.

    Returns:
        The text.
    """
    return _TEMPLATES.get_template(f"{name}.jinja").render(values)
