"""IR -> IR passes. `optimise` runs `STEPS`, a list of named passes over typed IR."""

from chlorophyll.opt.pipeline import STEPS, optimise

__all__ = ["STEPS", "optimise"]
