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
