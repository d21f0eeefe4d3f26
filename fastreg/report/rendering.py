"""The templates, and the filters that keep a user's text from becoming markup."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pygments
from markupsafe import Markup
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from fastreg.bench import advice, ranking, tables, text, units

from . import bars, compare, facts, peers

TEMPLATES = Path(__file__).parent / "templates"


def _markdown(value: object) -> str:
    """Text that Markdown shows as it stands. An underscore inside a word needs no escape."""
    special = r"[\\`*\[\]|$~#!@]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/(?=/)|(?<=www)\."
    escaped = re.sub(special, r"\\\g<0>", text.printable(" ".join(str(value).split())))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@cache
def _highlighted(source: str) -> Markup:
    marked = pygments.highlight(source, PythonLexer(ensurenl=False), HtmlFormatter(nowrap=True))
    # Names, operators and spaces keep the text's colour, and are most of the markup.
    return Markup(re.sub(r'<span class="[nopw]">([^<]*)</span>', r"\1", marked).rstrip())


def _svg_address(svg: str) -> Markup:
    """A data address for an attribute in single quotes, which lets the SVG's double quotes stand."""
    return Markup("data:image/svg+xml," + quote(svg, safe=' "/:;=,()', errors="replace"))


def _asset(*names: str) -> Markup:
    return Markup("\n".join((TEMPLATES / name).read_text("utf-8") for name in names))


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": vars}
    environment.filters |= {
        "md": _markdown,
        "python": _highlighted,
        "svg_address": _svg_address,
        "sha256": _digest,
    }
    modules = (advice, bars, compare, facts, peers, ranking, tables, units)
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in modules}
    environment.globals["asset"] = _asset
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)
