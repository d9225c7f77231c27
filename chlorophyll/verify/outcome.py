"""How a check can end, short of a proof."""


class Unproved(Exception):
    """The checker cannot follow the code. The code may still be right."""


class Broken(Exception):
    """The code plainly breaks a rule of the chip."""


class Budget:
    """Counts work, so that every check ends, and ends the same way each time."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise Unproved("the proof takes too long")
