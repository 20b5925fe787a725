CREATE TABLE incidents (
    id     TEXT PRIMARY KEY,
    key    TEXT NOT NULL,  -- the rule's name for it
    status TEXT NOT NULL,
    body   TEXT NOT NULL   -- JSON, as --json prints it
);
CREATE INDEX incidents_by_status ON incidents (status);
