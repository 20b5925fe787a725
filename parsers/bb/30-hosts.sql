-- Whether each thread could run a turn now.

CREATE TABLE host_sessions AS
SELECT host_id, coalesce(host_name, host_id) AS host_name, status, close_reason, from_epoch_ms(created_at) AS opened_at,
       if_by_now(from_epoch_ms(closed_at)) AS closed_at, from_epoch_ms(lease_expires_at) AS lease_ends_at,
       lead(opened_at) OVER (PARTITION BY host_id ORDER BY created_at) AS next_opened_at,
       cite(place, coalesce(if_by_now(from_epoch_ms(closed_at)), lease_ends_at),
            concat_ws(' ', 'the session of', host_name, 'is', status, '(' || close_reason || ')')) AS evidence
FROM raw_host_sessions WHERE by_now(opened_at) AND gone_at IS NULL;

-- A live server closes a session whose lease runs out. One that is still active long after has lost its server.
CREATE TABLE hosts AS
SELECT *, closed_at IS NOT NULL AS offline,
       is_live() AND closed_at IS NULL AND lease_ends_at < sweep_now() - INTERVAL 1 MINUTE AS lapsed
FROM host_sessions WHERE next_opened_at IS NULL;

CREATE VIEW known_turns AS FROM turns UNION ALL BY NAME FROM carried.turns;

CREATE TABLE placed_threads AS
SELECT t.*, v.path, v.host_id, h.opened_at AS connected_at,
       CASE WHEN v.status IN ('destroying', 'destroyed') OR v.gone_at IS NOT NULL
                 OR (t.environment_id IS NULL AND thread_id IN (SELECT session_id FROM known_turns))
                THEN 'its environment was destroyed'
            WHEN v.status = 'error' THEN 'its environment has failed'
            WHEN h.offline THEN 'its host, ' || h.host_name || ', is offline' END AS unreachable,
       t.status IN ('created', 'provisioning', 'starting', 'pending')
           OR coalesce(v.status IN ('creating', 'provisioning'), false)
           AS setting_up
FROM threads t LEFT JOIN raw_environments v ON v.id = t.environment_id LEFT JOIN hosts h USING (host_id);

-- A failure is the provider's, not the thread's. It is over once the same provider on that host completes a turn.
CREATE TABLE failed_threads AS
WITH runs AS (
    SELECT session_id, position, started_at, ended_at, outcome, error, steps, provider_id, host_id
    FROM known_turns JOIN placed_threads ON thread_id = session_id
),
newest AS (FROM runs QUALIFY row_number() OVER (PARTITION BY session_id ORDER BY position DESC) = 1),
working AS (SELECT provider_id, host_id, max(started_at) AS worked_at FROM runs
            WHERE outcome = 'completed' AND steps > 0 GROUP BY ALL)
SELECT session_id AS thread_id, error <> 'context-window-exceeded' AND coalesce(worked_at > ended_at, false) AS is_over
FROM newest n
LEFT JOIN working w ON w.provider_id IS NOT DISTINCT FROM n.provider_id AND w.host_id IS NOT DISTINCT FROM n.host_id
WHERE outcome = 'failed';

CREATE TABLE agents AS
SELECT thread_id AS agent, coalesce(title, title_fallback) AS title, path AS working_dir, true AS shares_dir,
       closed_at AS disabled_since, unreachable,
       status IN ('idle', 'error') AND is_over IS NOT FALSE AS ready, is_over AS limit_over,
       cite(place, created_at, concat_ws(', ', title, status, CASE WHEN closed_at IS NOT NULL THEN 'archived' END))
           AS evidence
FROM placed_threads LEFT JOIN failed_threads USING (thread_id) WHERE by_now(created_at);
