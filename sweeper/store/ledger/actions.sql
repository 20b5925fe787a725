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

-- The session that each hand-over by the start-up hook went to.
CREATE TABLE hook_sessions (send_id TEXT PRIMARY KEY, session_id TEXT NOT NULL);

CREATE TABLE decisions (
    key         TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    created_at  TEXT NOT NULL,
    detail      TEXT NOT NULL,
    incident_id TEXT NOT NULL,
    item_id     TEXT NOT NULL,
    agent       TEXT NOT NULL,
    agent_id    TEXT NOT NULL,
    route       TEXT NOT NULL,
    status      TEXT
);

-- Messages that were taken out of a fleet's queue. This is the one place where the state holds unmasked text.
CREATE TABLE holds (item_id TEXT PRIMARY KEY, hold TEXT NOT NULL);
