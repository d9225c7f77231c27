"""`report.html`: the files of `assets/` around the data of a build and a run.

The data can be read back from a page. That is how a run is added to it later, and how a build knows
which files the one before it wrote.
"""

import hashlib
import json
import re
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

Data = dict[str, Any]  # as JSON can hold it

PAGE_FILE = "report.html"
SCRIPTS = ("common", "map", "timeline", "code", "details", "main")
FORMAT = 1  # of the data; raise it when the scripts could no longer show that of an older page

_DATA = re.compile(r'<script id="data" type="application/json">([^<]*)</script>')


def to_page(build: Data, run: Data | None = None) -> str:
    data = _to_json({"build": build, "seal": _seal(build), "run": run})
    return Template(_asset("page.html")).substitute(
        title=escape(build["title"]).encode("ascii", "xmlcharrefreplace").decode(),
        style=_asset("page.css"),
        script="\n".join(_asset(f"{name}.js") for name in SCRIPTS),
        data=data.replace("<", "\\u003c"),  # without `<`, no text can end the element or start a comment
    )


def read_build(page: str) -> Data | None:
    """None for any page but one that `to_page` made, with its data unchanged."""
    found = _DATA.search(page)
    try:
        data = json.loads(found[1]) if found else {}
        return data["build"] if data["seal"] == _seal(data["build"]) else None
    except (ValueError, RecursionError, LookupError, TypeError):
        return None


def to_frame(page: str) -> str:
    """For a notebook. The frame keeps the page's scripts and styles apart from all else."""
    attributes = 'title="chlorc report" sandbox="allow-scripts" style="width: 100%; height: 860px; border: 0"'
    return f'<iframe {attributes} srcdoc="{escape(page)}"></iframe>'


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _seal(build: object) -> str:
    return digest(_to_json([FORMAT, build]).encode())


def _to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
