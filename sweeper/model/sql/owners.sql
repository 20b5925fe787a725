-- Whose each session is. One that ran beside its claimant's own is another agent, as `facts.seats` says.

-- These only read about an agent's work, so they are nobody's, and what they quote is no delivery.
CREATE TABLE side_sessions AS
SELECT session_id
FROM (SELECT session_id, arg_min(rowid, taken_at) AS intake FROM facts.intakes WHERE author = 'user' GROUP BY ALL)
WHERE intake IN (SELECT rowid FROM facts.intakes
                 WHERE regexp_matches(text, (SELECT string_agg('(?:' || pattern || ')', '|') FROM facts.side_prompts)))
  AND session_id NOT IN (SELECT session_id FROM carried.sessions)
UNION FROM carried.side_sessions;

CREATE TABLE owned_sessions AS
WITH seated AS (
    SELECT s.* EXCLUDE (claimant, named), CASE WHEN beside THEN agent_id ELSE claimant END AS seat, beside
    FROM claimed_sessions s JOIN facts.seats USING (session_id) ANTI JOIN side_sessions USING (session_id)
)
SELECT * EXCLUDE (seat),
       CASE WHEN seat LIKE 'dir:%' AND role IS NOT NULL THEN concat('dir:', working_dir, '#', role) ELSE seat END AS agent_id
FROM seated;

CREATE TABLE roster AS
SELECT * EXCLUDE (source, root), source AS fleet FROM fleet_agents
UNION ALL BY NAME
SELECT agent_id, coalesce(max(role), coalesce(nullif(parse_filename(any_value(working_dir)), ''), min(session_id))
                     || CASE WHEN bool_or(beside) THEN '-' || right(agent_id, 6) ELSE '' END) AS agent,
       arg_max(system, last_at) AS system, true AS registered, any_value(working_dir) AS working_dir,
       arg_max(evidence, last_at) AS evidence
FROM owned_sessions WHERE agent_id LIKE 'dir:%' GROUP BY agent_id;

-- For the messages and wakes that name a session, and no agent.
CREATE VIEW session_agents AS SELECT source, session_id, agent_id AS session_agent FROM owned_sessions;

-- Texts and citations are most of the facts' bulk. So the steps of the model pass on a fact's rowid, and fetch those only
-- at the end: `intake`, `turn` and `stored_row` are such rowids.

-- The same transcript may be in two of the folders given.
CREATE TABLE intakes AS
SELECT i.rowid AS intake, s.agent_id, intake_id, turn_id, taken_at, via, contains(text, '[sweeper-') AS may_be_marked
FROM facts.intakes i JOIN owned_sessions s USING (source, session_id)
WHERE by_now(taken_at) AND text IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY key_of(agent_id), key_of(intake_id) ORDER BY source) = 1;
