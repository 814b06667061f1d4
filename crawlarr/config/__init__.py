"""The settings: their models, and the loader with its messages."""
