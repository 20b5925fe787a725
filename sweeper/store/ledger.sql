-- Version 1 of the ledger. Times are ISO 8601 text, UTC.

CREATE TABLE sources (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    path TEXT NOT NULL
);

CREATE TABLE cursors (
    source TEXT NOT NULL,
    stream TEXT NOT NULL,
    id     INTEGER NOT NULL,
    state  TEXT NOT NULL,  -- JSON
    PRIMARY KEY (source, stream, id)
);

CREATE TABLE segments (
    name       TEXT PRIMARY KEY,
    source     TEXT NOT NULL,
    stream     TEXT NOT NULL,
    rows       INTEGER NOT NULL,
    written_at TEXT NOT NULL,  -- for a merged one, that of its newest part
    retired_at TEXT            -- it no longer counts, but a query may still have it open
);

CREATE TABLE incidents (
    id     TEXT PRIMARY KEY,
    key    TEXT NOT NULL,  -- the rule's name for it
    status TEXT NOT NULL,
    body   TEXT NOT NULL   -- JSON, as --json prints it
);
CREATE INDEX incidents_by_status ON incidents (status);

CREATE TABLE actions (
    send_id      TEXT NOT NULL,
    incident_id  TEXT NOT NULL,
    item_id      TEXT NOT NULL,
    agent        TEXT NOT NULL,
    agent_id     TEXT NOT NULL,
    route        TEXT NOT NULL,
    marker       TEXT NOT NULL,
    number       INTEGER NOT NULL,
    status       TEXT NOT NULL,
    detail       TEXT NOT NULL,
    created_at   TEXT NOT NULL,
    confirmed_at TEXT,
    ended_at     TEXT,
    PRIMARY KEY (send_id, item_id)
);

CREATE TABLE sweeps (
    id          INTEGER PRIMARY KEY,
    started_at  TEXT NOT NULL,
    ended_at    TEXT NOT NULL,
    as_of       TEXT,  -- the --now of a sweep over a copy
    acting      INTEGER NOT NULL,
    lines_read  INTEGER NOT NULL,
    incidents   INTEGER NOT NULL,
    sends       INTEGER NOT NULL,
    exit_status INTEGER NOT NULL
);
