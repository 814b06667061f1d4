"""One SQLite file per site: its format, and all SQL that writes to it."""
