-- The turns of Claude Code and Codex that a process may still be running.
SELECT DISTINCT ON (session_id, turn_id)  -- the same transcript may be in two of the folders given
       session_id, turn_id, outcome, started_at, coalesce(last_at, started_at) AS last_at,
       last_tool IS NOT NULL AS ran_tools, lead(started_at) OVER in_session AS next_at,
       max(started_at) FILTER (outcome = 'died') OVER (in_session ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
           AS earlier_death_at
FROM facts.turns
SEMI JOIN (FROM facts.turns WHERE outcome IN ('open', 'died')) USING (source, session_id)
SEMI JOIN (FROM facts.sources WHERE kind IN ('claude-code', 'codex')) USING (source)
WHERE started_at IS NOT NULL
WINDOW in_session AS (PARTITION BY source, session_id ORDER BY started_at, position)
QUALIFY outcome IN ('open', 'died');
