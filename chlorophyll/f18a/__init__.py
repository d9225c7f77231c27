"""The F18A back end: one core's word-level program -> words."""

from chlorophyll.f18a.core import CoreCode, compile_core

__all__ = ["CoreCode", "compile_core"]
