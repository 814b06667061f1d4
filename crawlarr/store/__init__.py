"""One SQLite file per site: the frontier, the results and the history. All SQL is here."""
