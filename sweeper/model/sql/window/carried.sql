-- What a window needs of the history before it. carry_out.sql fills these in; with no window they are empty.

CREATE SCHEMA carried;
CREATE SCHEMA next;     -- the same, for the next window
CREATE SCHEMA recent;   -- the model's rows from the cut on
CREATE SCHEMA history;  -- those with the archive's

CREATE TABLE carried.sessions AS FROM facts.sessions;
CREATE TABLE carried.turns AS FROM facts.turns;
CREATE TABLE carried.restarts AS FROM facts.restarts;
CREATE TABLE carried.wakes AS FROM facts.wakes;
CREATE TABLE carried.intakes AS FROM facts.intakes;
CREATE TABLE carried.by_mail (source VARCHAR, session_id VARCHAR, agent_id VARCHAR, pushed BOOLEAN);
CREATE TABLE carried.side_sessions (session_id VARCHAR);
CREATE TABLE carried.agents (agent_id VARCHAR, fleet VARCHAR, agent VARCHAR, last_active_at TIMESTAMP);
CREATE TABLE carried.disabled (agent_id VARCHAR);
CREATE TABLE carried.signs (agent_id VARCHAR, seen_at TIMESTAMP);
CREATE TABLE carried.losses (loss_key VARCHAR);
CREATE TABLE carried.sources (source VARCHAR, last_event_at TIMESTAMP, old_facts BIGINT);

-- Equal for a piece of work and for one that would make up for it. `yes` means something else each time it is typed.
CREATE MACRO loss_key_of(kind, agent_id, sender, text) AS CASE
    WHEN kind = 'wake' THEN md5(concat_ws(' ', agent_id, sender))
    WHEN kind <> 'prompt' OR length(text) >= 15 THEN md5(concat_ws(' ', agent_id, sender, squash(text))) END;
