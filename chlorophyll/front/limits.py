"""How large a program may be. docs/language.md lists these for users."""

SOURCE_BYTES = 2 << 20  # of all files together, counting a file each time it is included
SOURCE_TOKENS = 300_000  # counted likewise
INCLUDE_DEPTH = 32
MACRO_DEPTH = 128  # macros within macros, and macro calls within arguments
MACRO_TOKENS = 500_000  # handled while expanding, over the whole program
NESTING = 128  # statements, operators and braces within one another; keeps clear of Python's stack limit
OPERATIONS = 50_000  # statements, operators and operands, in all copies of functions, modules and loops
ELEMENTS_PER_OPERATION = 32  # what the initial contents of arrays count as
ARRAY_ELEMENTS = 1 << 17  # a flat index is a non-negative word
ARRAY_RANK = 16
CALL_DEPTH = 64
FUNCTION_COPIES = 1000  # one is made for each distinct set of array arguments
TUPLE_WIDTH = 64
ARRAY_RANGES = 1000  # that a block length may cut an array into
LOOP_PIECES = 2000  # added by cutting loops; later loops stay whole, and find their ranges at run time
INSTANCES = 1000  # of modules
