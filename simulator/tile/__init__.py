"""The matrix tile: a model of a systolic array that cores drive through their ports."""
