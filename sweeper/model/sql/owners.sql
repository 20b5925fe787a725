-- Whose each session is. One that ran beside its claimant's own is another agent, as `facts.seats` says.

CREATE TABLE owned_sessions AS
SELECT s.* EXCLUDE (claimant, named), CASE WHEN beside THEN agent_id ELSE claimant END AS agent_id, beside
FROM claimed_sessions s JOIN facts.seats USING (session_id);

CREATE TABLE roster AS
SELECT * EXCLUDE (source, root), source AS fleet FROM fleet_agents
UNION ALL BY NAME
SELECT agent_id, coalesce(nullif(parse_filename(any_value(working_dir)), ''), min(session_id))
                     || CASE WHEN bool_or(beside) THEN '-' || right(agent_id, 6) ELSE '' END AS agent,
       arg_max(system, last_at) AS system, true AS registered, any_value(working_dir) AS working_dir,
       arg_max(evidence, last_at) AS evidence
FROM owned_sessions WHERE agent_id LIKE 'dir:%' GROUP BY agent_id;

-- Texts and citations are most of the facts' bulk. So the steps of the model pass on a fact's rowid, and fetch those only
-- at the end: `intake`, `turn` and `stored_row` are such rowids.

-- The same transcript may be in two of the folders given.
CREATE TABLE intakes AS
SELECT i.rowid AS intake, s.agent_id, intake_id, turn_id, taken_at, via, contains(text, '[sweeper-') AS may_be_marked
FROM facts.intakes i JOIN owned_sessions s USING (source, session_id)
WHERE by_now(taken_at) AND text IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY key_of(agent_id), key_of(intake_id) ORDER BY source) = 1;

CREATE VIEW texts AS
SELECT rowid AS intake, via, tool, CASE WHEN via = 'tool' THEN unwrap_once(unwrap_once(text)) ELSE text END AS text
FROM facts.intakes;

CREATE TABLE headers (
    intake BIGINT, sender VARCHAR, stamp TIMESTAMP, ref VARCHAR, starts BIGINT, ends BIGINT, opens BOOLEAN
);
