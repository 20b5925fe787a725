-- The agent that has the session $1, which has no transcript yet, or else its directory $2.
WITH by_name AS (
    SELECT min(source || '/' || agent) AS agent_id FROM facts.session_owners WHERE session_id = $1
    HAVING count(DISTINCT (source, agent)) = 1
),
by_directory AS (
    SELECT min(agent_id) AS agent_id FROM agent_dirs WHERE working_dir = $2 HAVING count(DISTINCT agent_id) = 1
),
at_home AS (
    SELECT min(agent_id) AS agent_id FROM homes WHERE working_dir = $2 AND system = 'claude-code'
    HAVING count(DISTINCT agent_id) = 1
)
SELECT coalesce((FROM by_name), (FROM by_directory), (FROM at_home), 'dir:' || $2) AS claimant,
       EXISTS (FROM by_name) AS named;
