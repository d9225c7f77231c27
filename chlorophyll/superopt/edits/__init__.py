"""Finds cheaper code a few edits away from the original. The quickest search, and the one of -O1."""
