"""The pages of the manual, read as Markdown."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    file: str  # named after the language, if the block shows a file of the checkout
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(language=None, pages=PAGES):
    found = [
        Block(page, token.map[0] + 1, *token.info.partition(" ")[::2], token.content)
        for page in pages
        for token in _tokens(page)
        if token.type == "fence"
    ]
    return [block for block in found if language in (None, block.language)]


def pages_with(language):
    return [page for page in PAGES if blocks(language, [page])]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or []]


def links(page):
    return [
        it.attrGet("href") or it.attrGet("src") for it in _inline(page) if it.type in ("link_open", "image")
    ]


def code_spans(page):
    return [child.content for child in _inline(page) if child.type == "code_inline"]


def anchors(page):
    """Those that GitHub gives the headings."""
    tokens = _tokens(page)
    titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
