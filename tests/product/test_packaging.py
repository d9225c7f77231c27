import configparser
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_data_file_is_shipped():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    patterns = [
        f"{package.replace('.', '/')}/{glob}" for package, glob in setup["options.package_data"].items()
    ]
    files = [path for package in ("chlorophyll", "simulator") for path in (ROOT / package).rglob("*.*")]
    data = {path for path in files if path.suffix != ".py" and "__pycache__" not in path.parts}
    assert data == {path for pattern in patterns for path in ROOT.glob(pattern)}
