-- Format 2 may hold the decisions `ask` and `nudge`, and the remedy `ask`, which a reader of format 1 takes for damage.
ALTER TABLE sources ADD marks TEXT NOT NULL DEFAULT '';
CREATE TABLE clock (first TEXT NOT NULL, last TEXT NOT NULL);
DROP TABLE full_look;
CREATE TABLE verdict (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE expiry (id INTEGER PRIMARY KEY, read_at TEXT NOT NULL);
CREATE TABLE one_offs (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE expectations (name TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE artifacts (name TEXT NOT NULL, seen_at TEXT NOT NULL, body TEXT NOT NULL);
