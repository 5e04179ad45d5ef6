"""A trained model: how it scores and decodes a region, and its file."""
