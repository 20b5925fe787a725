-- Each agent that has a session of Claude Code or Codex, or may have one, with the last turn of each session.
WITH last_turns AS (
    SELECT source, session_id, outcome, started_at, coalesce(last_at, started_at) AS last_at,
           evidence.source AS file
    FROM facts.turns
    QUALIFY row_number() OVER (PARTITION BY source, session_id ORDER BY started_at DESC, position DESC) = 1
),
read_files AS (SELECT path AS file, max(modified_at) AS modified_at FROM facts.files GROUP BY ALL),
cli_sessions AS (
    SELECT agent_id,
           list({source: source, cli: system, session_id: session_id, version: version, working_dir: working_dir,
                 outcome: outcome, started_at: t.started_at, last_at: t.last_at,
                 file: file, modified_at: modified_at}
                ORDER BY t.last_at DESC) AS sessions
    FROM owned_sessions JOIN last_turns t USING (source, session_id) LEFT JOIN read_files USING (file)
    WHERE system IN ('claude-code', 'codex') AND t.started_at IS NOT NULL
    GROUP BY ALL
)
SELECT agent_id, agent, working_dir, sessions,
       (SELECT list({session_id: session_id, pid: pid, sure: sure}) FROM facts.own_clis c
        WHERE c.agent_id = roster.agent_id) AS clis
FROM roster LEFT JOIN cli_sessions USING (agent_id)
WHERE sessions IS NOT NULL OR working_dir IS NOT NULL;
