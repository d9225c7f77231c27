"""Finds matrix work in plain loops, and turns it into commands for the tile.

offload                     the stage as a whole, with profit, race and versions to choose, and explain
survey, algebra, polynomial the program's structure, and its subscripts in terms of loop turns
seeds, region, sums         a statement, the loops that it is lifted out of, and its value as a polynomial
plan, move, wishes          which statements are lifted; legality and conflicts say whether they may be
statements, products        polynomials to products, in a workshop
padding, stencils, tables   operands that need shaping first; windows and narrowing shape results
job, steps, prices          products to commands that fit the accumulators, and what they cost
lift, runs, transfers       the new program, written by the emitter over a scratchpad and ports
counts, boxes, sinking      rewrites that prepare for the stage, as buffers does; relays tidies up after it
listing, sweep              the commands for people, and one program on several tiles
"""
