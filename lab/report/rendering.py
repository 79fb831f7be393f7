"""Fills in the HTML templates, escaping every value."""

import math
import re
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lab.report import formatting
from lab.report.excerpts import excerpt


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("lab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        cell=formatting.cell,
        number=formatting.number,
        shorten=formatting.shorten,
        visible=formatting.visible,
        direction=formatting.direction,
        isolated=formatting.isolated,
        excerpt=excerpt,
        breakable=_breakable,
        numbers=lambda frame: [value for value in frame.to_numpy().flat if math.isfinite(value)],
    )
    templates.tests.update(finite=lambda value: pd.notna(value) and math.isfinite(value))
    templates.globals.update(asset=_asset)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def _asset(name: str) -> Markup:
    return Markup(files("lab.report").joinpath("templates", name).read_text(encoding="utf-8"))


def _breakable(name: str) -> Markup:
    """Lets a long name, such as `bm25[k1=1,b=0]`, break between its parts."""
    return Markup("<wbr>").join(
        re.split(r"(?<=\w)(?=\[)|(?<=[,_/])(?=\w)", formatting.visible(name))
    )
