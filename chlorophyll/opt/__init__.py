"""IR -> IR passes."""
