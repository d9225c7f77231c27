"""What `@mxu`, `@grid` and schedules ask for the work at some place."""

from collections.abc import Container

from chlorophyll.ir import Array, Kind, Op
from chlorophyll.matrix.survey import Survey
from chlorophyll.opt.loops import is_plain
from chlorophyll.source import Offload, Span


def loops_around(survey: Survey, op: Op) -> list[Op]:
    """Outermost first, and with the op itself if it is a loop."""
    return [
        it for it in (*(frame.op for frame in survey.path[op]), op) if it.kind in (Kind.LOOP, Kind.REPEAT)
    ]


def wishes_for(survey: Survey, op: Op, barred: Container[Array | Span]) -> Offload:
    """The innermost wish counts. Loops that a schedule or a place has shaped stay on the grid unless told."""
    loops = loops_around(survey, op)
    asked = [loop.span.offload for loop in reversed(loops) if loop.span.offload]
    side = next((it.side for it in asked if it.side), "")
    counted = [loop for loop in loops if loop.kind is Kind.REPEAT]
    shaped = not side and any(loop.span.keep for loop in loops)
    if shaped or op.span in barred or not all(map(is_plain, counted)):
        side = "grid"
    dataflow = next((it.dataflow for it in asked if it.dataflow), "")
    return Offload(side, dataflow, next((it.sums for it in asked if it.sums), 0))
