"""The commands of `chlorc` that compile a program. Each has a `main` that takes its arguments."""
