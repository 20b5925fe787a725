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
