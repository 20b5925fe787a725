-- What people have said about incidents. No sweep overwrites these, so they can be written while one runs.

CREATE TABLE acknowledgements (
    incident_id TEXT PRIMARY KEY,
    body        TEXT NOT NULL  -- JSON, as is every body here
);

CREATE TABLE resolutions (
    incident_id TEXT PRIMARY KEY,
    body        TEXT NOT NULL
);

CREATE TABLE silences (
    id    TEXT PRIMARY KEY,
    until TEXT NOT NULL,
    body  TEXT NOT NULL
);

-- What each channel knows. A row here and the notice that says so are written in one transaction.
CREATE TABLE alert_told (
    channel     TEXT NOT NULL,
    incident_id TEXT NOT NULL,
    closed_at   TEXT,
    body        TEXT NOT NULL,
    PRIMARY KEY (channel, incident_id)
);

-- The outbox. Notices wait until the channel can take them, so that a backlog leaves as one digest.
CREATE TABLE alert_notices (
    id        INTEGER PRIMARY KEY,
    channel   TEXT NOT NULL,
    queued_at TEXT NOT NULL,
    body      TEXT NOT NULL
);

-- A message is made of notices just before its first try, and is the same in every later one.
CREATE TABLE alert_messages (
    id        INTEGER PRIMARY KEY,
    channel   TEXT NOT NULL,
    queued_at TEXT NOT NULL,
    status    TEXT NOT NULL DEFAULT 'pending',  -- or sent, rejected
    tries     INTEGER NOT NULL DEFAULT 0,
    ended_at  TEXT,
    error     TEXT,
    body      TEXT  -- dropped once it is sent
);
CREATE INDEX alert_messages_by_status ON alert_messages (channel, status);

CREATE TABLE alert_channels (
    channel TEXT PRIMARY KEY,
    body    TEXT NOT NULL
);

-- The last sweep, and the last ping about one.
CREATE TABLE pings (
    kind     TEXT PRIMARY KEY,  -- sweep or ping
    at       TEXT NOT NULL,
    complete INTEGER NOT NULL,
    note     TEXT NOT NULL      -- a sweep's summary, or a ping's error
);
