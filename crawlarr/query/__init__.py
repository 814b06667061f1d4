"""The read-only layer under every output: files, terminal and messages."""
