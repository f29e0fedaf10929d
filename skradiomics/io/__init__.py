"""Image files, masks and their alignment."""
