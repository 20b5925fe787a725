-- What `sweeper expect` has added. No sweep overwrites these, so they can be written while one runs.
CREATE TABLE one_offs (id TEXT PRIMARY KEY, body TEXT NOT NULL);

-- Since when each expectation has been watched, and what the last look at its artifact found.
CREATE TABLE expectations (name TEXT PRIMARY KEY, body TEXT NOT NULL);

-- For each occurrence, its artifact or that it had none. A row never changes, though its file may.
CREATE TABLE artifacts (name TEXT NOT NULL, seen_at TEXT NOT NULL, body TEXT NOT NULL);
