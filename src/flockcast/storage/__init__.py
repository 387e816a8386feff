"""Files that describe themselves, and that are whole or absent."""
