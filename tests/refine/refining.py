from chlorophyll.driver import Options, build
from chlorophyll.f18a.polish import Polisher
from chlorophyll.front import parse_program
from chlorophyll.refine.search import refine
from chlorophyll.report.image import to_image
from chlorophyll.superopt.options import Resources
from chlorophyll.verify.proofs import prove
from simulator.chip import load_chip

CHIP = load_chip()


def endless(body):
    pins = "# 0 --> 100\n# 1 --> 102\n" if "@" in body else ""
    return parse_program(f"{pins}void main() {{ while (1) {{ {body} }} }}", "a.cl", {})


def before_and_after(program, goal="time", work=10**8, report=lambda _: None, rules=None):
    """The mappings at -O1, and at -O2 with little work."""
    mapping = build(program, Options(goal=goal)).mapping
    return mapping, refine(program, mapping, CHIP, goal, Polisher(), Resources(rules=rules), report, work)


def doubts(mapping):
    return [f"{it.subject}: {it.doubt}" for it in prove(mapping, to_image(mapping, CHIP)) if it.doubt]
