-- Turns the model that rules read into the one that people read. Each table is then given its `host`.

CREATE TABLE hosts (state VARCHAR, now TIMESTAMP, live BOOLEAN, swept_at TIMESTAMP, paused BOOLEAN);

ALTER TABLE peers RENAME host TO peer;

DROP SCHEMA facts CASCADE;
DROP SCHEMA carried CASCADE;
DROP SCHEMA next CASCADE;
DROP SCHEMA IF EXISTS found CASCADE;
