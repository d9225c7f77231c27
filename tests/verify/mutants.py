"""Damages good builds, and compares what validation says with what the simulator shows.

A larger run: python -m tests.verify.mutants 40 programs/*.cl
"""

import random
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from chlorophyll.driver import Options, build
from chlorophyll.f18a import compile_core
from chlorophyll.front import read_program
from chlorophyll.ir import Kind
from chlorophyll.mapping.result import quiet_port
from chlorophyll.report.image import to_image
from chlorophyll.source import CompileError
from chlorophyll.verify import validate
from chlorophyll.verify.trials import Trial, make_trials
from simulator import isa
from simulator.result import RunFault
from simulator.run import simulate
from simulator.words import read_words


def with_word(core, address, word):
    ram = core.code.ram
    return replace(core, code=replace(core.code, ram=(*ram[:address], word, *ram[address + 1 :])))


def _instructions(core):
    return [address for address in range(len(core.code.ram)) if address not in core.code.data]


def opcode(core, chance, _):
    address = chance.choice(_instructions(core))
    word = core.code.ram[address]
    slot = chance.randrange(len(isa.decode(word)))
    flipped = chance.randrange(1, 8) if slot == 3 else chance.randrange(1, 32) << 13 - 5 * slot
    return with_word(core, address, word ^ flipped)


def literal(core, chance, _):
    """Also the words of arrays."""
    address = chance.choice(sorted(core.code.data))
    return with_word(core, address, core.code.ram[address] ^ 1 << chance.randrange(isa.WORD_BITS))


def branch(core, chance, _):
    ram = core.code.ram
    address = chance.choice([it for it in _instructions(core) if isa.decode(ram[it])[-1].takes_address])
    reach = min(isa.FIELD_MASKS[len(isa.decode(ram[address])) - 1], isa.RAM_WORDS - 1)
    return with_word(core, address, ram[address] ^ chance.randint(1, reach))


def preset(core, chance, _):
    code, bit = core.code, 1 << chance.randrange(8)
    changes = [{name: getattr(code, name) ^ bit} for name in "pab" if getattr(code, name) is not None]
    changes += [{"stack": (*code.stack[:i], x ^ bit, *code.stack[i + 1 :])} for i, x in enumerate(code.stack)]
    return replace(core, code=replace(code, **chance.choice(changes)))


def order(core, chance, halt_port):
    """Swaps two transfers in a core's IR, and compiles that afresh: only the check of messages can object."""
    body = chance.choice(list(_swaps(core.body)) if core.body else [])
    code = compile_core(body, halt_port, "size")
    return replace(core, body=body, code=replace(code, rest=code.rest if core.code.rest else ()))


def _swaps(block):
    ops = block.ops
    transfers = [i for i, op in enumerate(ops) if op.kind in (Kind.SEND, Kind.RECV)]
    for i, j in zip(transfers, transfers[1:], strict=False):
        if not any(x in op.results for op in ops[i:j] for x in ops[j].args):
            yield replace(block, ops=(*ops[:i], ops[j], *ops[i:j], *ops[j + 1 :]))
    for i, op in enumerate(ops):
        for k, inner in enumerate(op.blocks):
            for swapped in _swaps(inner):
                changed = replace(op, blocks=(*op.blocks[:k], swapped, *op.blocks[k + 1 :]))
                yield replace(block, ops=(*ops[:i], changed, *ops[i + 1 :]))


MUTATIONS = (opcode, literal, branch, preset, order)


def mutants(mapping, chip, count, seed):
    """Each with the name of its mutation. A core may have nothing for a mutation to change."""
    chance = random.Random(seed)
    for mutation in MUTATIONS * count:
        for node in chance.sample(sorted(mapping.cores), len(mapping.cores)):
            try:
                core = mutation(mapping.cores[node], chance, quiet_port(chip, node))
            except IndexError:
                continue
            if len(core.code.ram) <= isa.RAM_WORDS:
                yield mutation.__name__, replace(mapping, cores=mapping.cores | {node: core})
                break


def verdict_on(program, mapping, image):
    try:
        verdict = validate(program, mapping, image)
    except CompileError:
        return "refuted"
    return "proved" if not verdict.doubts else "tested" if verdict.runs else "unknown"


def differs(image, trials, steps):
    try:
        runs = (simulate(image, trial.words, seed=100 + i, max_steps=steps) for i, trial in enumerate(trials))
        return any(run.output != trial.output for run, trial in zip(runs, trials, strict=True))
    except RunFault:
        return True


def tally(program, mapping, chip, trials, count, seed=0):
    """Counts mutants by their mutation, whether they behave differently, and their verdict."""
    good = to_image(mapping, chip)
    steps = 4 * max(simulate(good, trial.words).opcodes for trial in trials) + 100_000
    assert not differs(good, trials, steps)
    found = Counter()
    for name, mutant in mutants(mapping, chip, count, seed):
        image = to_image(mutant, chip)
        found[name, differs(image, trials, steps), verdict_on(program, mutant, image)] += 1
    return found


def examples(path, program):
    """The golden runs of a program, which validation never sees, and some of those that it makes up."""
    paths = sorted(path.parent.glob(f"{path.stem}.*.in"))
    golden = [Trial(read_words(it), read_words(it.with_suffix(".out"))) for it in paths]
    return golden + list(make_trials(program))[1::4]


if __name__ == "__main__":
    total = Counter()
    for path in map(Path, sys.argv[2:]):
        source = read_program(path)
        for options in Options(goal="time"), Options(goal="cores"):
            mapped = build(source, options).mapping
            total += tally(source, mapped, options.chip, examples(path, source), int(sys.argv[1]))
    for (mutation, is_different, verdict), number in sorted(total.items()):
        print(f"{mutation:8} {'differs' if is_different else 'same':8} {verdict:8} {number}")
