"""The simulator's inner loops, which Numba compiles. Only `simulator.run` uses them."""
