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
CREATE TABLE carried.sources (source VARCHAR, last_event_at TIMESTAMP);
CREATE TABLE carried.dates (id UBIGINT, digest UBIGINT);
CREATE TABLE carried.message_ids (id_key UBIGINT);
CREATE TABLE carried.generations (source VARCHAR, stream VARCHAR, file_id BIGINT, generation BIGINT);
CREATE TABLE carried.entries (work_id VARCHAR, entered_at TIMESTAMP);
CREATE TABLE carried.silences (agent_id VARCHAR, sender VARCHAR, word_key VARCHAR, since TIMESTAMP);
CREATE TABLE carried.misses (work_id VARCHAR, name VARCHAR, opened_at TIMESTAMP, awaited BOOLEAN);
CREATE TABLE carried.sweep (judged_at TIMESTAMP);

-- When the sweep that last moved the window began. What happened while it ran may be in the archive, or not.
CREATE MACRO judged_at() AS (SELECT max(judged_at) FROM carried.sweep);
-- The time from which the rules look back. After a jump of the clock, load_facts sets an earlier one.
CREATE MACRO believed_now() AS sweep_now();

-- Equal for a piece of work and for one that would make up for it. `yes` means something else each time it is typed.
CREATE MACRO loss_key_of(kind, agent_id, sender, text) AS CASE
    WHEN kind = 'wake' THEN md5(concat_ws(' ', agent_id, sender))
    WHEN kind <> 'prompt' OR length(text) >= 15 THEN md5(concat_ws(' ', agent_id, sender, squash(text))) END;

-- One of these is equal for a piece of work and for a message that bears on it: its sender's next word to the agent,
-- the agent's to its sender, an answer that names it, or its text given anew. `from_id` and `to_id` are of a word back.
CREATE MACRO word_keys_of(agent_id, sender, from_id, to_id, ref, text) AS [
    md5('on ' || agent_id || ' ' || sender), md5('back ' || from_id || ' ' || to_id),
    md5('answer ' || from_id || ' ' || ref), md5('again ' || sender || ' ' || squash(text))];
