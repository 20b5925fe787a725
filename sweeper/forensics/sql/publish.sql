-- Turns the model that rules read into the one that people read. Each table is then given its `host`.

CREATE TABLE intakes AS
SELECT s.agent_id, s.agent, source, session_id, i.turn_id, i.taken_at, i.via, i.tool, i.text, i.evidence
FROM facts.intakes i JOIN sessions s USING (source, session_id)
WHERE by_now(taken_at) AND text IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY agent_id, intake_id ORDER BY source) = 1;

CREATE TABLE hosts (state VARCHAR, now TIMESTAMP, live BOOLEAN, swept_at TIMESTAMP, paused BOOLEAN);

ALTER TABLE peers RENAME host TO peer;

DROP SCHEMA facts CASCADE;
DROP SCHEMA IF EXISTS found CASCADE;
