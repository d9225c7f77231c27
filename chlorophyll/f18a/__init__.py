"""The F18A back end: one core's word-level program -> words."""

from chlorophyll.f18a.core import CoreCode, compile_core
from chlorophyll.f18a.fed import Group, ScratchTooSmall, compile_fed

__all__ = ["CoreCode", "Group", "ScratchTooSmall", "compile_core", "compile_fed"]
