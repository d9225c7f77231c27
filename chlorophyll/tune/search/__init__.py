"""The search for the best point of a space.

derive              the space of a program that has no schedule file
task                what is tuned, and whether its `either`s agree on it
bench               what is done to one recipe, perhaps in another process: a sketch, a trial or a full build
lab                 shares that work out, and remembers every answer
scout               turns suggested points into candidates that are legal and new
strategies, guided  suggest points, by `moves`; guided ranks them with `model`, which reads `features`
session             rounds of trials, and then the finalists
"""
