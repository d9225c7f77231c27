"""What the 2016 language adds to C. docs/language-2016.md describes it."""
