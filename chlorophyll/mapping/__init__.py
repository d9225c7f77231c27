"""Word-level IR -> one program per core: partition, place, route, order, project."""
