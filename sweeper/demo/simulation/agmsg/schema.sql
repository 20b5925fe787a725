-- agmsg's message store. Releases from 1.2 have both parts.
-- @ legacy
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, team TEXT, from_agent TEXT, to_agent TEXT, body TEXT, created_at TEXT,
    read_at TEXT
);
-- @ events
CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT, id TEXT, team TEXT, from_agent TEXT, to_agent TEXT, body TEXT,
    msg_id TEXT, agent TEXT, at TEXT, legacy_id INTEGER
);
CREATE TABLE IF NOT EXISTS read_cursors (team TEXT, agent TEXT, local_position INTEGER, PRIMARY KEY (team, agent));
CREATE TABLE IF NOT EXISTS storage_metadata (key TEXT PRIMARY KEY, value TEXT);
INSERT OR IGNORE INTO storage_metadata VALUES ('read_cursor_v1', '1');
