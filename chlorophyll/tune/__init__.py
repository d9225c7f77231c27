"""Decisions that passes take as data."""
