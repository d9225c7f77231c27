"""Programs that were written for ga-tools, made into images by its own assembler."""
