"""The debugger's commands. The run calls `stopped`, which reads commands until one of them lets it go on."""

import cmd
import reprlib
import sys
from collections.abc import Iterable
from typing import TextIO

from simulator.debug.breakpoints import Breakpoint, plant, read_breakpoint, read_core, read_number
from simulator.debug.driver import Driver, Hit
from simulator.debug.probe import STEPPED, Step
from simulator.debug.views import View, show_time
from simulator.engine.state import Status, ticks
from simulator.errors import Fault
from simulator.image import Image
from simulator.isa import RAM_WORDS
from simulator.pins import nanoseconds
from simulator.terminal import paint, print_message

PROMPT = "(chlorsim) "
SHORT = {
    "b": "break",
    "c": "continue",
    "s": "step",
    "sw": "stepw",
    "si": "stepi",
    "q": "quit",
    "regs": "registers",
}
INSTEAD = {  # of the commands that a user of gdb tries
    name: advice
    for names, advice in (
        ("run r", "the run has begun, and `continue` goes on with it"),
        ("next n", "`step` runs to this core's next source line"),
        ("print p x display watch", "there is no view of variables; try `stack`, `registers` or `ram`"),
        ("backtrace bt list l", "`where` shows this core's line, and `cores` those of all"),
        ("info i", "try `breakpoints`, `registers` or `cores`"),
    )
    for name in names.split()
}
SHOWN_WORDS, MOST = 20, 10**9


class Shell(cmd.Cmd):
    """It talks on standard error, so that standard output holds the program's words alone."""

    prompt = ""

    def __init__(self, image: Image, driver: Driver, commands: TextIO) -> None:
        super().__init__(stdin=commands, stdout=sys.stderr)
        self.image, self.driver, self.names = image, driver, sorted(image.nodes)
        self.interactive = commands.isatty()
        # Python edits lines only if standard output is the terminal too, and puts the prompt there.
        self.use_rawinput = self.interactive and commands is sys.stdin and sys.stdout.isatty()
        self.prompt = PROMPT * self.interactive
        self.focus = image.input.node if image.input and image.input.node in image.nodes else self.names[0]
        self.breakpoints: dict[int, Breakpoint] = {}
        self.numbered, self.steps_left = 0, 0
        self.has_ended = self.has_quit = False

    def stopped(self, hit: Hit | None) -> bool:
        """Whether the run is to go on."""
        watches = self.driver.probe.watches
        if hit and hit.number == STEPPED and self.steps_left:
            self.steps_left -= 1
            watches["step_from"] = self.driver.now
            return True
        watches["step"] = Step.NONE.value
        self.focus = self.names[hit.core] if hit else self.focus
        self._converse(f"breakpoint {hit.number}, " if hit and hit.number != STEPPED else "")
        plant(self.driver.probe, self.breakpoints)
        return not self.has_quit

    def ended(self, end_clock: int, fault: str | None) -> None:
        """Lets the user look at the chip as the run left it."""
        if self.has_quit:
            return
        cores = self.driver.machine.cores[: len(self.names)]
        faulty = [
            (core["clock"], index) for index, core in enumerate(cores) if core["status"] > Status.ASLEEP
        ]
        self.has_ended, self.driver.now = True, end_clock
        if fault and faulty:
            self.driver.now, self.focus = int(min(faulty)[0]), self.names[min(faulty)[1]]
        print_message(f"stopped by a fault: {fault}" if fault else "the run has ended")
        self._converse("")

    def _converse(self, reason: str) -> None:
        self.view = View(self.image, self.driver)
        self._show_place(reason)
        while True:
            try:
                return self.cmdloop()
            except KeyboardInterrupt:
                if not self.interactive:
                    raise
                print_message("")

    def _show_place(self, reason: str = "") -> None:
        print_message(paint(f"{reason}core {self.focus} at {show_time(self.driver.now)}", "bold", sys.stderr))
        self._print(f"  {line}" for line in self.view.where(self.focus))

    def _print(self, lines: Iterable[str]) -> None:
        print_message("\n".join(lines))

    def precmd(self, line: str) -> str:
        if line.strip() and line != "EOF" and not self.interactive:
            print_message(PROMPT + line.strip())
        name, _, rest = " ".join(line.lstrip("\ufeff").partition("#")[0].split()).partition(" ")
        return f"{SHORT.get(name, name)} {rest}".strip() if name != "EOF" else "quit"

    def onecmd(self, line: str) -> bool:
        try:
            return super().onecmd(line)
        except Fault as fault:
            print_message(f"error: {fault}")
            return False

    def emptyline(self) -> bool:
        return (
            self.interactive and self.lastcmd.startswith(("step", "continue")) and self.onecmd(self.lastcmd)
        )

    def default(self, line: str) -> None:
        name = line.split()[0]
        raise Fault(f"unknown command {reprlib.repr(name)}; {INSTEAD.get(name, '`help` lists them')}")

    def do_help(self, name: str) -> None:
        """help [COMMAND]: lists the commands"""
        commands = {key[3:]: value.__doc__ for key, value in vars(Shell).items() if key.startswith("do_")}
        if name and SHORT.get(name, name) not in commands:
            self.default(name)
        chosen = [commands[SHORT.get(name, name)]] if name else commands.values()
        self._print("{:34} {}".format(*text.split(": ", 1)) for text in chosen)
        if not name:
            print_message("short: " + ", ".join(f"{short} = {long}" for short, long in SHORT.items()))

    def do_break(self, text: str) -> None:
        """break PLACE [core N]: stops at LINE, FILE:LINE or `address A`; with no PLACE, at every word"""
        point = read_breakpoint(text, self.image, self.focus)
        self.numbered += 1
        self.breakpoints[self.numbered] = point
        print_message(f"breakpoint {self.numbered}: {point.text}")

    def do_breakpoints(self, text: str) -> None:
        """breakpoints: lists them"""
        lines = [f"breakpoint {number}: {point.text}" for number, point in self.breakpoints.items()]
        self._print(lines or ["no breakpoints"])

    def do_delete(self, text: str) -> None:
        """delete [N]: deletes one breakpoint, or all"""
        if not text:
            self.breakpoints.clear()
        elif not self.breakpoints.pop(read_number(text, "a breakpoint's number", 0, MOST), None):
            raise Fault(f"there is no breakpoint {text}")

    def do_continue(self, text: str) -> bool:
        """continue: runs to a breakpoint, a fault or the end; Ctrl-C stops it"""
        if text:
            raise Fault("`continue` takes nothing after it")
        return self._go_on()

    def do_until(self, text: str) -> bool:
        """until NS: runs to that simulated time"""
        try:
            clock = ticks(nanoseconds(text))
        except ValueError:
            raise Fault(f"{reprlib.repr(text)} is not a time in nanoseconds") from None
        if clock <= self.driver.now:
            raise Fault(f"the time is already {show_time(self.driver.now)}")
        self.driver.stop_at = clock
        return self._go_on()

    def do_step(self, text: str) -> bool:
        """step [N]: runs until this core enters a source line"""
        return self._step(Step.LINE if self.driver.probe.lines.any() else Step.WORD, text)

    def do_stepw(self, text: str) -> bool:
        """stepw [N]: runs until this core starts another word"""
        return self._step(Step.WORD, text)

    def do_stepi(self, text: str) -> bool:
        """stepi [N]: runs until this core starts another opcode"""
        return self._step(Step.OPCODE, text)

    def _step(self, step: Step, text: str) -> bool:
        self.steps_left = read_number(text or "1", "a count", 1, MOST) - 1
        index = self.names.index(self.focus)
        watch = self.driver.probe.watches[index]
        watch["step"], watch["step_from"] = step.value, self.driver.machine.cores[index]["clock"]
        return self._go_on()

    def _go_on(self) -> bool:
        if self.has_ended:
            raise Fault("the run has ended; you can still look at the chip, or `quit`")
        return True

    def do_core(self, text: str) -> None:
        """core N: chooses the core to step and to show"""
        self.focus = self._core(text)
        self._show_place()

    def _core(self, text: str) -> int:
        return read_core(text, self.image) if text else self.focus

    def do_where(self, text: str) -> None:
        """where [CORE]: the source line, and the word with its next opcode in brackets"""
        self._print(self.view.where(self._core(text)))

    def do_stack(self, text: str) -> None:
        """stack [CORE]: both stacks, from the top"""
        self._print(self.view.stacks(self._core(text)))

    def do_registers(self, text: str) -> None:
        """registers [CORE]: T, S, R, A, B, P, io and the carry"""
        self._print(self.view.registers(self._core(text)))

    def do_ram(self, text: str) -> None:
        """ram [FIRST [LAST]]: this core's words, as numbers, as assembly and with their source"""
        bounds = [read_number(word, "an address in RAM", 0, RAM_WORDS - 1) for word in text.split()]
        if len(bounds) > 2 or bounds != sorted(bounds):
            raise Fault("give the first address, and then the last")
        self._print(self.view.ram(self.focus, bounds[0] if bounds else 0, bounds[1] if bounds[1:] else None))

    def do_cores(self, text: str) -> None:
        """cores: where each core is, and what it does"""
        self._print(self.view.cores(self.focus))

    def do_blocked(self, text: str) -> None:
        """blocked: the cores that are asleep, their ports, and whom they wait for"""
        self._print(self.view.blocked())

    def do_output(self, text: str) -> None:
        """output [N]: how far the streams are, and the last words written"""
        self._print(self.view.output(read_number(text, "a count", 1, MOST) if text else SHOWN_WORDS))

    def do_tile(self, text: str) -> None:
        """tile: the queue and the ports of each matrix tile"""
        self._print(self.view.tiles())

    def do_quit(self, text: str) -> bool:
        """quit: ends the run here, and prints its output so far"""
        self.has_quit = True
        return True
