-- Each request, and the turn that accepted it. Neither {"ok":true} nor the request itself is a receipt.

-- A child's first job is its parent's, which bb tells of the result, though the request may name no sender.
CREATE TABLE requests AS
SELECT thread_id, sequence, ts, e.rowid AS event, data ->> 'requestId' AS request_id,
       CASE WHEN (data ->> '$.target.kind') = 'thread-start' AND (data ->> 'senderThreadId') IS NULL
                 AND (data ->> 'retryOfRequestId') IS NULL AND parent IS NOT NULL THEN parent
            ELSE sender_of(data) END AS sender,
       lead(sequence) OVER (PARTITION BY thread_id ORDER BY sequence) AS next_sequence
FROM events e
LEFT JOIN (SELECT thread_id, parent_thread_id AS parent FROM threads WHERE origin_kind IS NULL) USING (thread_id)
WHERE type = 'client/turn/requested' AND request_id IS NOT NULL;

CREATE TABLE named_acceptances AS
SELECT thread_id, sequence, ts, turn_id, data ->> 'clientRequestId' AS request_id, rowid AS event
FROM events WHERE type = 'turn/input/accepted';

-- After a provider has dropped a request, each later turn may be credited to the request before its own. It shows as
-- a stale request being accepted just after a new one, which in turn gets no acceptance, or only such a late one.
-- An acceptance that names no request is the newest one's too: the format has moved, and nothing is lost.
CREATE TABLE acceptances AS
WITH overtaken AS (
    SELECT a.*, n.request_id AS newest_id,
           coalesce(n.request_id <> a.request_id AND r.ts < n.ts - INTERVAL 5 SECONDS
                    AND a.ts < n.ts + INTERVAL 1 MINUTE, false)
               AS late
    FROM named_acceptances a LEFT JOIN requests r USING (thread_id, request_id)
    ASOF LEFT JOIN requests n ON n.thread_id = a.thread_id AND n.sequence < a.sequence
)
SELECT a.thread_id, a.ts, a.turn_id, a.event, a.request_id AS named_id,
       CASE WHEN a.request_id IS NULL OR (a.late AND coalesce(own.late, true)) THEN a.newest_id ELSE a.request_id END
                AS request_id
FROM overtaken a LEFT JOIN overtaken own ON own.thread_id = a.thread_id AND own.request_id = a.newest_id
QUALIFY row_number() OVER (PARTITION BY a.thread_id, a.sequence ORDER BY own.late) = 1;

CREATE TABLE unaccepted AS FROM requests ANTI JOIN acceptances USING (thread_id, request_id);

-- system/error names no request. It is about the last one before it.
CREATE TABLE setbacks AS
WITH signs AS (
    SELECT r.thread_id, r.request_id, 1 AS rank, cite_event(e) AS evidence,
           'the provider refused it (' || coalesce(e.data ->> 'message', e.data ->> 'reason', 'no reason given')
               || ')' AS note
    FROM unaccepted r JOIN events e ON e.thread_id = r.thread_id AND (e.data ->> 'requestId') = r.request_id
    WHERE e.type = 'client/turn/rejected'
    UNION ALL
    SELECT r.thread_id, r.request_id, 2, cite_event(e),
           'bb could not start its turn (' || coalesce(e.data ->> 'detail', e.data ->> 'message', 'no reason given')
               || ')'
    FROM unaccepted r JOIN events e USING (thread_id)
    WHERE e.type = 'system/error' AND (e.data ->> 'code') = 'thread_command_failed'
      AND e.sequence BETWEEN r.sequence AND coalesce(r.next_sequence, 9e18)
    UNION ALL
    SELECT r.thread_id, r.request_id, 3, h.evidence,
           'it was sent while the host daemon was down, and bb did not keep it for later'
    FROM unaccepted r JOIN placed_threads t USING (thread_id) JOIN host_sessions h USING (host_id)
    WHERE r.ts BETWEEN h.closed_at AND coalesce(h.next_opened_at, 'infinity') AND t.status IN ('idle', 'error')
    UNION ALL
    SELECT r.thread_id, r.request_id, 4, i.evidence, 'the host daemon restarted before a turn took it'
    FROM unaccepted r JOIN interruptions i USING (thread_id)
    WHERE i.reason = 'host-daemon-restarted' AND i.sequence > r.sequence
)
FROM signs QUALIFY row_number() OVER (PARTITION BY thread_id, request_id ORDER BY rank, evidence.time) = 1;

-- A stop cancels the requests that no turn has taken yet.
CREATE TABLE stopped_requests AS
SELECT r.thread_id, r.request_id FROM unaccepted r
ASOF JOIN (FROM interruptions WHERE reason = 'manual-stop') i ON i.thread_id = r.thread_id AND i.sequence > r.sequence
ASOF LEFT JOIN named_acceptances a ON a.thread_id = r.thread_id AND a.sequence > r.sequence
WHERE i.sequence < coalesce(a.sequence, 9e18);

-- Rows that were queued as a group leave as one request. The header that names a sending thread is added on the way.
CREATE TABLE request_parts AS
WITH grouped AS (
    SELECT r.*, id AS event_id, place,
           json_extract(data, ['$.execution', '$.senderThreadId', '$.retryOfRequestId']) AS given,
           CASE WHEN json_type(data, '$.inputGroups[1]') = 'ARRAY' THEN json_extract(data, '$.inputGroups[*]')
                ELSE [data -> 'input'] END AS groups
    FROM requests r JOIN events e ON e.rowid = event
)
SELECT * EXCLUDE (groups, given, parts), CASE WHEN n = 0 THEN request_id ELSE request_id || '#' || n + 1 END AS part_id,
       without_header(text_of(parts)) AS body,
       CASE WHEN len(groups) = 1 THEN 'input[].text' ELSE 'inputGroups.' || n || '[].text' END AS path,
       given[3] ->> '$' AS retry_of,
       json_merge_patch('{}', json_object(
           'model', given[1] -> 'model', 'reasoningLevel', given[1] -> 'reasoningLevel',
           'permissionMode', given[1] -> 'permissionMode', 'serviceTier', given[1] -> 'serviceTier',
           'senderThreadId', given[2], 'attachments', attachments_of(parts))) AS send_options
FROM (SELECT *, unnest(groups) AS parts, unnest(range(len(groups))) AS n FROM grouped);
