"""Finds matrix work in plain loops, and turns it into commands for the tile.

offload                     the stage as a whole, with profit and versions to choose and explain to say why
survey, algebra, polynomial the program's structure, and its subscripts in terms of loop turns
seeds, region, sums         a statement, the loops that it is lifted out of, and its value as a polynomial
plan, conflicts, wishes     which statements are lifted, and whether that is legal
statements, products        polynomials to products in a workshop, with padding, stencils, tables, narrowing
job, steps, prices          products to commands that fit the accumulators, and what they cost
lift, transfers, emitter    the new program, over a scratchpad and ports, with buffers before, relays after
listing, sweep              the commands for people, and one program on several tiles
"""
