-- Queue rows: which became requests, which wait on purpose, and who holds them.

CREATE TABLE queue AS
SELECT * EXCLUDE (content, claimed_at, waiting_on), from_epoch_ms(created_at) AS sent_at,
       CASE WHEN json_valid(content) THEN content END::JSON AS parts,
       coalesce(text_of(parts), '') AS body,
       CASE WHEN coalesce(system_notice, retry_of_turn_request_id) IS NOT NULL THEN 'bb'
            ELSE coalesce(sender_thread_id, 'user') END AS sender,
       if_by_now(from_epoch_ms(claimed_at)) AS claimed_at,
       try(waiting_on::JSON ->> 'kind') AS wait_kind
FROM raw_queue WHERE by_now(sent_at);

-- Nothing links a row to its request but the thread, the text and the time. Of equal texts the last request is the
-- row's, since an earlier one may be a copy that somebody sent by hand while the row waited.
CREATE TABLE drained AS
WITH gone AS (
    SELECT *, squash(body) AS body_key,
           row_number() OVER (PARTITION BY thread_id, squash(body), gone_at ORDER BY created_at DESC, id) AS from_end
    FROM queue WHERE gone_at IS NOT NULL
)
SELECT q.id, r.thread_id, r.part_id
FROM gone q JOIN (FROM request_parts SEMI JOIN gone USING (thread_id)) r ON r.thread_id = q.thread_id
    AND CASE WHEN q.retry_of_turn_request_id IS NULL THEN squash(r.body) = q.body_key
             ELSE r.retry_of = q.retry_of_turn_request_id END
WHERE r.ts BETWEEN q.sent_at AND q.gone_at
QUALIFY row_number() OVER (PARTITION BY q.id ORDER BY r.sequence DESC, r.n DESC) = q.from_end;

CREATE TABLE paused AS
SELECT thread_id FROM interruptions i WHERE stop_pauses_queue() GROUP BY thread_id
HAVING arg_max(reason, sequence) = 'manual-stop'
   AND max(sequence) > (SELECT coalesce(max(first_sequence), 0) FROM spans s WHERE s.thread_id = i.thread_id)
UNION
-- It was stopped before the window, and nothing has happened in it since.
SELECT agent FROM carried.restarts r
WHERE stop_pauses_queue() AND agent NOT IN (SELECT thread_id FROM interruptions) GROUP BY agent
HAVING arg_max(cause, latest) = 'stop'
   AND max(latest) >= (SELECT coalesce(max(started_at), '-infinity') FROM known_turns WHERE session_id = r.agent);

-- Each attempt is logged twice, so only the last line for a row is of use.
CREATE TABLE drain_failures AS
SELECT row_id AS id, arg_max(error, ts) AS error, arg_max(evidence, ts) AS evidence, max(ts) AS failed_at
FROM log WHERE event = 'drain_failed' AND row_id IS NOT NULL GROUP BY ALL;

-- While a person has a row open in the editor, bb sends neither it nor those behind it. The lease may outlive them.
CREATE TABLE edit_holds AS
SELECT q.id, max(from_epoch_ms(e.edit_held_until)) AS held_until
FROM queue q JOIN queue e ON e.thread_id = q.thread_id AND e.created_at <= q.created_at
WHERE q.gone_at IS NULL AND e.gone_at IS NULL AND e.edit_held_until IS NOT NULL GROUP BY ALL;

-- A kind of wait that is not known here is taken to be on purpose: to force it would override somebody's decision.
CREATE TABLE waiting_rows AS
SELECT q.*, f.evidence AS failure_evidence, f.failed_at,
       failure_reason IS NOT NULL AND next_attempt_at IS NULL AS given_up,
       greatest(from_epoch_ms(CASE WHEN failure_reason IS NOT NULL THEN next_attempt_at ELSE send_at END), held_until)
           AS due_at,
       CASE WHEN t.closed_at IS NOT NULL THEN 'its thread to come out of the archive'
            WHEN held_until > sweep_now() THEN 'a person to finish editing the queue'
            WHEN given_up THEN NULL
            WHEN due_at > sweep_now() THEN CASE WHEN failure_reason IS NULL THEN 'its scheduled time'
                                                ELSE 'its next try' END
            WHEN wait_holder IS NOT NULL THEN wait_holder || ' to release it'
            WHEN wait_kind NOT IN ('time', 'thread-busy', 'turn-starting', 'stopping', 'provisioning', 'host-offline',
                                   'interaction')
                THEN 'bb, which gives the reason ' || wait_kind
            WHEN q.thread_id IN (FROM paused) THEN 'a person to resume the thread that they stopped'
            WHEN t.status = 'idle' AND t.unreachable IS NULL AND t.connected_at > sweep_now() - INTERVAL 30 SECONDS
                THEN 'bb to come round to it, now that its host is back'
            WHEN t.setting_up AND sent_at > sweep_now() - INTERVAL 30 MINUTES THEN 'its thread to be set up' END
                AS waits_for,
       CASE WHEN given_up THEN 'bb has given up on it'
                || coalesce(' after ' || counted(nullif(failure_count, 0), 'failure'), '')
                || ' (' || failure_reason || ')'
            WHEN t.unreachable IS NOT NULL
                THEN 'it is stranded in the queue of a thread that cannot run: ' || t.unreachable
            WHEN t.status = 'error' THEN 'it is stranded in the queue of a thread in error, which bb never drains'
            WHEN f.failed_at > sweep_now() - INTERVAL 5 MINUTES THEN 'bb keeps failing to send it (' || f.error || ')'
            WHEN t.status = 'idle' THEN 'it is stranded in the queue of an idle thread'
            ELSE 'it is queued behind a turn that has not ended' END AS note,
       NOT given_up AND t.unreachable IS NULL AND (
           t.status NOT IN ('idle', 'error')
           -- Its events have all expired, and the last may have been a stop.
           OR (stop_pauses_queue() AND q.thread_id NOT IN (SELECT thread_id FROM events UNION SELECT session_id FROM known_turns)))
           AS in_doubt
FROM queue q LEFT JOIN placed_threads t USING (thread_id) LEFT JOIN drain_failures f USING (id)
LEFT JOIN edit_holds USING (id)
WHERE q.gone_at IS NULL;

-- A claim has no owner's id. One that was made before the server last started is a dead process's.
CREATE TABLE claims AS
SELECT thread_id AS agent, 'queue' AS kind, id AS ref, id AS message_ref, body AS title, claimed_at,
       coalesce(sender_thread_id, 'user') AS requester,
       claimed_at + INTERVAL 5 MINUTES AS frees_at,
       'the server' AS owner,
       CASE WHEN s.ts IS NOT NULL THEN 'the server that claimed it has died or restarted' END AS owner_gone,
       s.ts AS owner_gone_at,
       'DELETE /api/v1/threads/' || thread_id || '/queued-messages/' || id AS release_fix,
       cite(place, claimed_at, 'claimed as ' || coalesce(claim_token, '?') || ': ' || body) AS evidence,
       s.evidence AS owner_evidence
FROM waiting_rows ASOF LEFT JOIN (SELECT ts, evidence FROM log WHERE event = 'server_started') s ON s.ts > claimed_at
WHERE claimed_at IS NOT NULL;

CREATE TABLE daemons AS
SELECT 'server' AS name, 'has recorded no heartbeat from any host' AS problem, max(lease_ends_at) AS last_seen_at,
       NULL::VARCHAR[] AS agents, arg_max(evidence, lease_ends_at) AS evidence
FROM hosts WHERE NOT offline HAVING bool_and(lapsed)
UNION ALL
-- A laptop that sleeps is offline too, so a host matters only while work waits for it.
SELECT 'host daemon on ' || h.host_name, 'is not connected', h.closed_at, list(DISTINCT t.thread_id), h.evidence
FROM hosts h JOIN placed_threads t USING (host_id)
WHERE h.offline AND t.closed_at IS NULL
  AND t.thread_id IN (SELECT thread_id FROM waiting_rows WHERE waits_for IS NULL
                      UNION SELECT session_id FROM turns GROUP BY ALL HAVING arg_max(outcome, position) = 'open')
GROUP BY h.host_name, h.closed_at, h.evidence;
