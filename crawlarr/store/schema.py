"""The database format. Entry n of MIGRATIONS turns format n into format n + 1.

A released entry is never edited: a change of format is a new entry.
"""

FOREVER = 2**31 - 1

_FORMAT_1 = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,
    started_at REAL NOT NULL,
    active_at REAL NOT NULL,
    scope TEXT NOT NULL,
    summary TEXT NOT NULL DEFAULT '{{}}',
    loss TEXT,
    streak INTEGER NOT NULL DEFAULT 0,
    accepted INTEGER NOT NULL DEFAULT 0,
    acceptable INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE);
CREATE TABLE free_ids (id INTEGER PRIMARY KEY);

-- Immutable. `links` is little-endian 32-bit URL ids; `link_texts` is zlib, a line for each.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL,
    reader TEXT NOT NULL,
    whole INTEGER NOT NULL,
    title TEXT NOT NULL,
    description TEXT NOT NULL,
    h1 TEXT NOT NULL,
    canonical INTEGER,
    noindex INTEGER NOT NULL,
    shell INTEGER NOT NULL,
    text_hash BLOB NOT NULL
);
CREATE TABLE links (
    content INTEGER PRIMARY KEY,
    assets INTEGER NOT NULL,
    links BLOB NOT NULL,
    link_texts BLOB NOT NULL
);
CREATE TABLE cache (
    url INTEGER PRIMARY KEY,
    recipe TEXT NOT NULL,
    etag TEXT,
    last_modified TEXT,
    directives TEXT,
    body_hash BLOB,
    media_type TEXT,
    content INTEGER,
    size INTEGER
);

-- A row holds for the runs from `since` up to, and without, `until`.
CREATE TABLE history (
    url INTEGER NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL DEFAULT {FOREVER},
    reason TEXT, hops INTEGER, found_on INTEGER,
    status INTEGER, verdict TEXT, ends TEXT, error TEXT, target INTEGER,
    media_type TEXT, content INTEGER, followed INTEGER, listed INTEGER, live INTEGER,
    sure_ends TEXT, sure_target INTEGER,
    unsure_since INTEGER, trouble_since INTEGER, first_seen INTEGER, changed_at INTEGER,
    inlinks INTEGER, clicks INTEGER, clicked_on INTEGER, in_sitemap INTEGER,
    PRIMARY KEY (url, since)
) WITHOUT ROWID;

-- The rest belongs to one run each, and is dropped once no run needs it.
CREATE TABLE answers (
    run INTEGER NOT NULL,
    url INTEGER NOT NULL,
    verdict TEXT NOT NULL, status INTEGER, error TEXT, target INTEGER,
    media_type TEXT, content INTEGER, size INTEGER, milliseconds INTEGER, modified INTEGER,
    partial INTEGER NOT NULL, again INTEGER NOT NULL, cookie INTEGER NOT NULL,
    PRIMARY KEY (run, url)
) WITHOUT ROWID;
-- Where a URL redirected before a cookie let it through.
CREATE TABLE detours (
    run INTEGER NOT NULL,
    url INTEGER NOT NULL,
    target INTEGER NOT NULL,
    PRIMARY KEY (run, url, target)
) WITHOUT ROWID;
CREATE TABLE sitemaps (
    run INTEGER NOT NULL,
    url INTEGER NOT NULL,
    entries BLOB NOT NULL,
    children BLOB NOT NULL,
    problem TEXT,
    unsure_since INTEGER,
    PRIMARY KEY (run, url)
);
"""

MIGRATIONS = [_FORMAT_1]
