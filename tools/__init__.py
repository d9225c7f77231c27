"""Programs for the people who work on chlorc. They are not installed."""
