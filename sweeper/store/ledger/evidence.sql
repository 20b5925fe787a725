-- What has been read, and which Parquet files hold it.

CREATE TABLE sources (
    name  TEXT PRIMARY KEY,
    kind  TEXT NOT NULL,
    path  TEXT NOT NULL,
    marks TEXT NOT NULL DEFAULT ''  -- digests of its newest work, by which it is known after a move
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
    weight     INTEGER NOT NULL,  -- bytes, in memory
    checksum   INTEGER NOT NULL,  -- CRC-32 of the file
    file_ids   TEXT NOT NULL,     -- JSON: the cursors whose rows it holds
    written_at TEXT NOT NULL,     -- for a merged one, that of its newest part
    retired_at TEXT               -- it no longer counts, but a query may still have it open
);

-- Streams whose evidence was lost and read again, until a sweep has said so.
CREATE TABLE losses (source TEXT NOT NULL, stream TEXT NOT NULL, PRIMARY KEY (source, stream));

-- When the newest evidence that may have expired was read. At most one row.
CREATE TABLE expiry (id INTEGER PRIMARY KEY, read_at TEXT NOT NULL);
