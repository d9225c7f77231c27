"""report.html in a real browser."""

from contextlib import contextmanager

import pytest

import chlorophyll
from chlorophyll.report.page import to_frame
from tests.report.example import HOSTILE, INCLUDED, INPUT, LIBRARY, MAIN, TEXT, example
from tools.browser import find_chromium, open_chromium

SLOW_LINE = TEXT.count("\n") + 3  # as the page numbers the lines of all files, from 0
PRODUCT = """int a[16][8];
void main() {
  for (int i = 0; i < 16; i++) for (int j = 0; j < 8; j++) a[i][j] = in();
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) {
      int sum = 0;
      for (int k = 0; k < 16; k++) sum += a[k][i] * a[k][j];
      out(sum);
    }
}
"""


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Opens a page from a file. A script that fails, or a request for anything more, fails the test."""
    if not (chromium := find_chromium()):
        pytest.skip("needs Chromium on PATH, such as Debian's package `chromium`")
    file = tmp_path_factory.mktemp("page") / "report.html"
    with open_chromium(chromium) as browser:
        page, events = browser.new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: events.append(error))
        page.on("console", lambda message: events.append(message.text))
        page.on("request", lambda request: events.append(request.url))

        @contextmanager
        def opened(text, width=1440):
            events.clear()
            file.write_text(text, encoding="utf-8")
            page.set_viewport_size({"width": width, "height": 1000})
            page.goto(file.as_uri())
            yield page
            assert "[object " not in page.inner_text("body")  # as a script shows a value that is no text
            assert events == [file.as_uri()]

        yield opened


@pytest.fixture(scope="module")
def run():
    return example().run(INPUT)


def ids(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(it => it.id)")


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_the_map_of_a_build(visit):
    build = example()
    with visit(build.html()) as page:
        assert ids(page, "#map [role=option]") == [f"core-{node}" for node in build.roles]
        assert page.locator("#map .unused").count() == 144 - build.costs.cores
        assert texts(page, "#map text.stream") == ["in", "out"]
        assert page.is_visible("#no-run") and page.is_hidden("#bottleneck")
        assert page.get_by_label("Time", exact=True).is_disabled()
        page.get_by_label("Fill").check()
        assert texts(page, "#map .value") == [str(len(node.ram)) for node in build.image.nodes.values()]


def test_a_core_shows_its_words_and_lines_and_a_line_its_cores(visit):
    build = example()
    with visit(build.html()) as page:
        page.click("#core-102")
        assert page.locator("#assembly .row").count() == len(build.image.nodes[102].ram)
        assert "4: n = (n <<@3 1) ^@3 (n >>@3 3) ^@3 5;" in texts(page, "#assembly .origin")
        assert f"line-{SLOW_LINE}" in ids(page, "#source .related")
        assert "line-3" not in ids(page, "#source .related")

        page.click("#line-3")
        assert ids(page, "#map [role=option].related") == ["core-101"]
        assert texts(page, "#assembly .opcodes") == [", 0"] * 16
        page.click("#line-6")
        assert ids(page, "#map [role=option].related") == [f"core-{node}" for node in build.cores_of_line(7)]
        assert page.locator("#map .route.related").count() > 0

        page.click("#core-102")
        page.locator("#assembly .row", has_text="4: n =").first.click()
        assert ids(page, "[aria-selected=true]") == ["core-102", f"line-{SLOW_LINE}"]


def test_text_stays_text(visit, run):
    with visit(run.html()) as page:
        assert page.title() == page.text_content("h1") == MAIN
        assert page.text_content("#line-6 .text").endswith(HOSTILE)
        assert texts(page, "#source .file") == [MAIN, f"lib/{INCLUDED}"]
        assert page.text_content("#bottleneck").endswith(f" on {INCLUDED}:4.")
        page.click("#source .fold")
        assert texts(page, "#source .text") == (TEXT + LIBRARY).split("\n")[:-1]
        assert page.locator("script").count() == 2 and page.locator("img, b, i").count() == 0


def test_a_run_adds_heat_and_a_timeline(visit, run):
    with visit(run.html()) as page:
        assert page.text_content("#bottleneck") == run.bottleneck
        assert ids(page, "[aria-selected=true]") == ["core-102"]
        busy = run.result.nodes[102].busy_ns / run.result.end_ns
        assert page.text_content("#core-102 .value") == f"{busy:.0%}"
        assert ids(page, "#map [role=option]:has(.heat7)") == ["core-102"]
        page.get_by_label("Energy").check()
        assert page.text_content("#core-102 .value") == f"{run.result.nodes[102].pj / 1000:.3g}nJ"

        slow, idle = (page.locator(".track", has_text=name) for name in ("102", "001"))
        assert slow.locator(".heat7").count() == 1 and slow.locator(".waiting").count() == 0
        assert idle.locator(".heat7").count() == 0 and idle.locator(".waiting").count() == 1
        idle.click()
        assert page.text_content("#details-heading") == "Core 001"


def test_the_keyboard_reaches_cores_and_lines(visit, run):
    with visit(run.html()) as page:
        for _ in "theme", "colours", "map":
            page.keyboard.press("Tab")
        for key, core in ("ArrowLeft", 101), ("ArrowLeft", 101), ("ArrowDown", 1):
            page.keyboard.press(key)
            assert page.get_attribute("#map", "aria-activedescendant") == f"core-{core}"
        for key, line in ("Tab", None), ("Home", 4), ("ArrowDown", 6):
            page.keyboard.press(key)
            assert line is None or page.text_content("#details-heading") == f"{MAIN}:{line}"
        page.keyboard.press("Escape")
        assert ids(page, "[aria-selected=true]") == []


def test_a_narrow_window_and_the_dark(visit, run):
    with visit(run.html(), width=360) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        background = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(background) == "rgb(243, 245, 244)"
        page.click("#theme")
        assert page.evaluate(background) == "rgb(16, 20, 19)"


def test_two_in_one_notebook_keep_apart(visit, run):
    assert run._repr_html_() == to_frame(run.html())
    with visit(f"<meta charset=utf-8>{example()._repr_html_()}{run._repr_html_()}") as page:
        first, second = (page.frame_locator(f"iframe >> nth={index}") for index in range(2))
        first.locator("#core-101").click()
        assert first.locator("#details-heading").text_content() == "Core 101"
        assert second.locator("#details-heading").text_content() == "Core 102"
        assert page.locator("#map").count() == 0


def test_a_tile_with_its_ports_commands_and_units(visit, tmp_path):
    (tmp_path / "dot.cl").write_text(PRODUCT)
    build = chlorophyll.compile_file(tmp_path / "dot.cl", chip="ga144-mx", effort=0)
    run = build.run(range(128))
    run.save(tmp_path)
    assert str(tmp_path) not in run.html()
    with visit(run.html()) as page:
        used = sum(port.words > 0 for port in run.result.tiles[0].ports)
        assert [page.locator(f"#map .port{kind}").count() for kind in ("", ".idle")] == [8, 8 - used]
        page.locator(".track.unit", has_text="array").click()
        assert ids(page, "[aria-selected=true]") == ["tile-0"]
        assert texts(page, "#assembly .text") == (tmp_path / "dot.tile").read_text().split("\n")
        page.click("#line-3")
        assert page.text_content("#details pre").startswith("dot.cl:4:3: tile")
    example().save(tmp_path)
    assert not (tmp_path / "dot.tile").exists() and (tmp_path / "dot.cl").exists()
