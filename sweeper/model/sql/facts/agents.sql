-- Every agent, with its newest session and what is seen of its CLI.
WITH newest AS (
    SELECT agent_id, session_id, system AS cli, path AS cli_home, evidence.source AS transcript
    FROM sessions JOIN sources USING (source)
    QUALIFY row_number() OVER (PARTITION BY agent_id ORDER BY last_at DESC, started_at DESC) = 1
),
folders AS (SELECT parse_dirpath(path) AS folder, max(modified_at) AS modified_at FROM facts.files GROUP BY ALL)
SELECT a.*, n.* EXCLUDE (agent_id), last_turn_started_at,
       agent_id IN (SELECT agent_id FROM presence WHERE state = 'working') AS seen_working,
       (SELECT bool_and(state = 'dead') AND bool_or(p.session_id = n.session_id) FROM facts.presence p
        WHERE p.agent_id = a.agent_id) AS seen_dead,
       (SELECT max(started_at) FROM facts.presence p WHERE p.agent_id = a.agent_id AND state <> 'dead') AS cli_started_at,
       (SELECT list({session_id: c.session_id, pid: pid, sure: sure}) FROM facts.own_clis c
        WHERE c.agent_id = a.agent_id) AS clis,
       agent_id IN (SELECT agent_id FROM bridges WHERE refuses_turns) AS refuses_turns,
       -- Never before this look began, so that a file which no reader takes cannot hold up sends for good.
       greatest(f.modified_at, sweep_now()) AS read_up_to
FROM agents a
LEFT JOIN newest n USING (agent_id)
LEFT JOIN (SELECT agent_id, max(started_at) AS last_turn_started_at FROM turns GROUP BY ALL) USING (agent_id)
LEFT JOIN folders f ON f.folder = parse_dirpath(n.transcript);
