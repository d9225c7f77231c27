"""The language of schedule files.

syntax, parser      text to a tree
check               the faults that show without running a file
prune               drops the choices that cannot affect the result
space, expressions  run a file, asking at each choice; the answers make a point, which holds a recipe
"""
