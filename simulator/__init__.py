"""The machine: its instruction set, chip descriptions, images and a cycle-level simulator."""
