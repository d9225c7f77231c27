"""What a build leaves in its folder, and adding a run to it."""

import json
import shutil
from pathlib import Path

import pytest

from chlorophyll.cli import main
from chlorophyll.report.folder import open_build, save_run
from chlorophyll.report.page import read_build
from chlorophyll.source import CompileError
from simulator.board.stream import boot_stream
from simulator.image import load_image
from tests.report.example import INPUT, example, write_example

ADD = "void main() { while (1) out(in() + 1); }\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "one.cl", "two.cl":
        Path(name).write_text(ADD)
    Path("words").write_text(" ".join(map(str, INPUT)))


def files(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run_on_page():
    return json.loads(Path("out/report.html").read_text().split('application/json">')[1].split("<")[0])["run"]


def test_a_build_removes_the_last_ones_files_and_no_others():
    assert main(["one.cl", "-O0"]) == 0
    mine = {"mine.ga": b"node 0", "two.tile": b"notes", "one.tile": b"more notes"}
    for name, data in mine.items():
        Path("out", name).write_bytes(data)
    assert main(["two.cl", "-O0"]) == 0
    assert files().keys() == {"image.json", "report.html", "two.ga", *mine}
    assert mine.items() <= files().items()


def test_the_boot_stream_goes_with_its_image():
    main(["one.cl", "-O0", "--chip", "ga144-eval"])
    assert files()["boot.bin"] == boot_stream(load_image("out"))
    assert open_build(Path("out"))[1]["chip"]["name"] == "ga144-eval"
    main(["one.cl", "-O0"])
    assert "boot.bin" not in files()


def test_a_file_that_the_user_has_edited_stays():
    main(["one.cl", "-O0"])
    Path("out/one.ga").write_text("\\ my own now")
    main(["two.cl", "-O0"])
    assert files()["one.ga"] == b"\\ my own now"


def test_a_new_build_drops_the_old_run():
    main(["one.cl", "-O0", "--input", "words"])
    assert run_on_page()["outputs"] == len(INPUT)
    main(["one.cl", "-O0"])
    assert run_on_page() is None


def test_every_way_to_a_run_gives_the_same_bytes(capsys):
    source = write_example(Path("elsewhere"))
    options = [str(source), "-O0", "--goal", "energy", "--input", "words"]
    example().run(INPUT).save("api")
    example().save("later")
    assert main(["report", "later", "--input", "words"]) == 0
    assert "The bottleneck is core 102" in capsys.readouterr().out
    assert main(["run", *options, "-o", "run"]) == 0
    assert main([*options, "-o", "build"]) == 0
    assert files("api") == files("later") == files("run") == files("build")


def test_a_longer_run_makes_no_larger_page():
    short, long = (len(example().run(INPUT * count).html()) for count in (1, 30))
    assert long < short + 1000


def test_a_run_that_ends_in_a_fault_is_shown_as_far_as_it_got(capsys):
    example().save("out")
    assert main(["report", "--input", "words", "--max-steps", "20000"]) == 1
    assert "passed its limit" in capsys.readouterr().err
    assert "passed its limit" in run_on_page()["fault"] and 0 < run_on_page()["outputs"] < len(INPUT)


@pytest.mark.parametrize(
    "spoil, complaint",
    [
        (lambda page: page.unlink(), "is missing"),
        (lambda page: page.write_text("<p>mine"), "is not the page of"),
        (lambda page: page.write_text(page.read_text().replace('"cores":', '"c":')), "is not the page of"),
        (lambda page: shutil.copy("other/report.html", page), "is not the page of"),
    ],
)
def test_a_run_is_never_added_to_the_page_of_another_image(spoil, complaint, capsys):
    main(["one.cl", "-O0", "-o", "other"])
    example().save("out")
    spoil(Path("out/report.html"))
    before = files()
    assert main(["report", "out", "--input", "words"]) == 1
    assert complaint in capsys.readouterr().err and files() == before


def test_a_run_of_the_last_build_never_replaces_the_page_of_a_new_one():
    example().save("out")
    _, old = open_build(Path("out"))
    main(["one.cl", "-O0"])
    with pytest.raises(CompileError, match="changed during the run"):
        save_run(Path("out"), old, {})


@pytest.mark.parametrize("end, start", [("\r\n", "\ufeff"), ("\r", "")])
def test_a_file_as_people_save_it_gives_the_same_page(end, start):
    text = "// first\nvoid main() {\n  while (1) out(in() + 1);\n}"
    for folder, saved in ("clean", text + "\n"), ("out", start + text.replace("\n", end)):
        Path("one.cl").write_bytes(saved.encode())
        main(["one.cl", "-O0", "-o", folder])
    assert files() == files("clean")
    assert read_build(files()["report.html"].decode())["files"][0]["lines"] == text.split("\n")
