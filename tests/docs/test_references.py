"""Holds the manual's links, paths and options to the project."""

import re
import shlex
from argparse import ArgumentParser
from itertools import groupby
from urllib.parse import urlsplit

import pytest

import chlorophyll.cli
import simulator.cli
from tests.docs.manual import PAGES, ROOT, anchors, blocks, code_spans, links

MAINS = {"chlorc": chlorophyll.cli.main, "chlorsim": simulator.cli.main}
RUNNING = ["simulator", "debugging", "streams"]
REFERENCES = {  # besides commands.md
    "chlorc": ["streams"],
    "chlorc run": RUNNING,
    "chlorc eval": ["streams"],
    "chlorc report": RUNNING,
    "chlorc tune": ["tuning", "streams"],
    "chlorc sweep": ["matrix", "streams"],
    "chlorc load": ["board", "streams"],
    "chlorc superopt": ["superoptimizer"],
    "chlorsim": RUNNING,
}
OPTION = re.compile(r"(?<![\w-])(?:--[a-z][a-z-]*|-[oOD])")


class Parsed(Exception):
    """Stops a command once it has read its options, before it does anything."""


@pytest.fixture
def parse(monkeypatch):
    """Patches the method that every way of parsing goes through, so that no command can get past it."""
    parse_known_args = ArgumentParser.parse_known_args

    def stop(parser, *arguments):
        _, unknown = parse_known_args(parser, *arguments)
        assert unknown == []
        raise Parsed

    def parse(words):
        with pytest.raises(Parsed):
            MAINS[words[0]](words[1:])

    monkeypatch.setattr(ArgumentParser, "parse_known_args", stop)
    return parse


def simple_commands(line):
    """The words of each part of a pipeline or a list, and of each file that it redirects to."""
    lexer = shlex.shlex(line.removeprefix("tools/env "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return [
        list(words) for is_operator, words in groupby(lexer, lambda it: it[0] in "|&;<>") if not is_operator
    ]


@pytest.mark.parametrize("block", blocks("sh"), ids=str)
def test_commands_that_are_not_run_still_parse(block, parse):
    for line in block.text.splitlines():
        for words in simple_commands(line):
            if words[0] in MAINS:
                parse(words)


def test_every_command_has_a_reference():
    assert set(REFERENCES) == {*MAINS, *(f"chlorc {name}" for name in chlorophyll.cli.SUBCOMMANDS)}


@pytest.mark.parametrize("command", REFERENCES)
def test_every_option_is_in_the_reference(command, capsys):
    program, *words = command.split()
    with pytest.raises(SystemExit):
        MAINS[program]([*words, "--help"])
    offered = set(
        OPTION.findall(" ".join(re.findall(r"^  -.*?(?:  |$)", capsys.readouterr().out, re.MULTILINE)))
    )
    pages = [ROOT / "docs" / f"{name}.md" for name in ["commands", *REFERENCES[command]]]
    described = set(OPTION.findall(" ".join(span for page in pages for span in code_spans(page))))
    assert "--json" in offered
    assert offered - described == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = (page.parent / link.path).resolve() if link.path else page
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()
    spans = " ".join(code_spans(page))
    paths = re.findall(
        r"(?<!\S)(?:chlorophyll|simulator|programs|tests|tools|docs)/[a-z0-9_./*-]*(?!\S)", spans
    )
    paths += [f"tools/{module}.py" for module in re.findall(r"(?<!\S)tools\.(\w+)", spans)]
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_readme_lists_every_page():
    assert {str(page.relative_to(ROOT)) for page in PAGES[1:]} <= set(links(PAGES[0]))


def test_the_architecture_names_every_folder():
    packages = [
        path.parent for top in ("chlorophyll", "simulator") for path in ROOT.glob(f"{top}/*/__init__.py")
    ]
    folders = {f"{package.relative_to(ROOT)}/" for package in packages}
    assert folders - set(code_spans(ROOT / "docs/architecture.md")) == set()
