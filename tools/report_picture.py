"""Takes the picture of report.html for the docs: `python -m tools.report_picture`."""

import io
import sys
from pathlib import Path

from PIL import Image

import chlorophyll
from simulator.streams import Format, read_stream
from tools.browser import find_chromium, open_chromium

ROOT = Path(__file__).parents[1]
PROGRAM = ROOT / "programs" / "sobel"
WIDTH, HEIGHT = 1440, 1000
COLOURS = 256  # with a palette, the file is a third of the size


def main() -> None:
    if not (chromium := find_chromium()):
        sys.exit("this needs Chromium on PATH")
    run = chlorophyll.compile_file(f"{PROGRAM}.cl").run(read_stream(f"{PROGRAM}.1.in", Format()))
    with open_chromium(chromium) as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, color_scheme="light")
        page.set_content(run.html())
        bottom = page.evaluate("document.getElementById('overview').offsetTop")
        picture = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})
    palette = Image.open(io.BytesIO(picture)).convert("RGB").quantize(COLOURS, Image.Quantize.MEDIANCUT)
    palette.save(ROOT / "docs" / "report.png", optimize=True)


if __name__ == "__main__":
    main()
