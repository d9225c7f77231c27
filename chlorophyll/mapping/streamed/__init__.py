"""The mapping that always routes: one executor, fed code by one chain of banks, with data in another.

flow       program -> stretches of ops, joined by jumps
variables  values that do not stay on the stacks -> slots of memory
storage    slots and arrays -> the executor's RAM, or the chain of data banks
generate   stretches -> flat code, by the back end
regions    flat code -> the parts that could run from RAM
resident   what is left of the executor's RAM -> the code that gains most there
traces     flat code -> pieces to place, hottest first
runs       pieces -> the words that are fed to the executor
banks      runs -> the chain of code banks
paths      the chains -> nodes
capacity   what a chip holds
"""

from chlorophyll.mapping.streamed.mapper import map_streamed

__all__ = ["map_streamed"]
