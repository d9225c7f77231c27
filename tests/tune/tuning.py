"""A program that builds in a moment, and ways to read schedules for it."""

from chlorophyll.front import parse_program
from chlorophyll.source import CompileError
from chlorophyll.tune.language.space import Space
from chlorophyll.tune.replay import parse_recipe
from simulator.chip import load_chip

SOURCE = """
int grid[4][8];
void main() {
  while (1) {
    int x = in(), sum = 0;
    rows: for (int i = 0; i < 4; i++)
      cols: for (int j = 0; j < 8; j++) grid[i][j] += x;
    depth: for (int i = 0; i < 4; i++) sum += grid[i][i];
    out(sum);
  }
}
"""
SMALL = """void main() {
  stream: while (1) { int x = in(); bits: for (int i = 0; i < 3; i++) x += x >> 1; out(x); }
}"""
PROGRAM, CHIP = parse_program(SOURCE), load_chip()


def space_of(text, program=PROGRAM, chip=CHIP, goal="time"):
    return Space(text, "app.tune", program, chip, goal)


def recipes(text, **where):
    points = space_of(text, **where).points()
    return [str(point.recipe) for point in points if not isinstance(point.recipe, CompileError)]


def recipe_of(text):
    return parse_recipe(text, "app.tune", PROGRAM, CHIP)
