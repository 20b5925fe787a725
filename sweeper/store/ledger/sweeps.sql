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

-- Each run of sweeps in which the clock did not jump, oldest first.
CREATE TABLE clock (first TEXT NOT NULL, last TEXT NOT NULL);

-- The last live sweep's result and what it rests on, as JSON. At most one row.
CREATE TABLE verdict (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
