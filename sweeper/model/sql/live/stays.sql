-- Each session, the agent that has it or its directory, and how its last turn stands.
WITH spans AS (
    SELECT source, session_id, min(started_at) AS first_turn_at, arg_max(outcome, (started_at, position)) AS outcome
    FROM facts.turns WHERE by_now(started_at) GROUP BY ALL
)
SELECT DISTINCT ON (session_id)  -- the same transcript may be in two of the folders given
       session_id, source, version, claimant, named, guessed, working_dir, continues, outcome,
       -- A fork's first rows are copies.
       coalesce(CASE WHEN continues IS NOT NULL THEN first_turn_at END, started_at, last_at, sweep_now()) AS first_at,
       coalesce(last_at, first_at) AS last_at
FROM claimed_sessions LEFT JOIN spans USING (source, session_id)
ORDER BY session_id, claimed_sessions.last_at DESC;
