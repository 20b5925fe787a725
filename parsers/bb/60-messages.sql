-- One message for each request or queue row, and one for each notice that a parent should have had.

-- bb tells a parent when its child's turn ends, but may drop that notice if the parent is waiting on a person.
CREATE TABLE untold AS
WITH ended AS (
    SELECT c.thread_id AS child, c.parent_thread_id AS parent, coalesce(c.title, c.title_fallback) AS title, t.*
    FROM turns t JOIN threads c ON c.thread_id = t.session_id JOIN threads p ON p.thread_id = c.parent_thread_id
    WHERE c.closed_at IS NULL AND p.closed_at IS NULL AND c.origin_kind IS NULL
      AND c.visibility IS DISTINCT FROM 'hidden'
    QUALIFY row_number() OVER (PARTITION BY session_id ORDER BY position DESC) = 1
        AND outcome IN ('completed', 'failed')
),
said AS (
    SELECT r.thread_id, r.ts, sender, data::VARCHAR AS text FROM requests r JOIN events e ON e.rowid = event
    WHERE r.thread_id IN (SELECT parent FROM ended)
    UNION ALL SELECT thread_id, sent_at, sender_thread_id, concat(body, system_notice) FROM queue
    UNION ALL SELECT thread_id, from_epoch_ms(created_at), NULL, payload FROM raw_deferred
)
SELECT e.*, w.evidence AS wait_evidence
FROM ended e
LEFT JOIN waits w ON w.agent = e.parent AND e.ended_at BETWEEN w.since AND coalesce(w.ended_at, 'infinity')
WHERE NOT EXISTS (
      FROM said s WHERE s.thread_id = e.parent
        AND ((s.sender = e.child AND s.ts >= e.started_at)
             OR (s.ts >= e.ended_at - INTERVAL 2 SECONDS AND contains(s.text, e.child))))
  -- With no known cause, a parent that has worked since is taken to have looked for itself.
  AND (w.agent IS NOT NULL OR NOT EXISTS (FROM turns n WHERE n.session_id = e.parent AND n.last_at > e.ended_at))
QUALIFY row_number() OVER (PARTITION BY child) = 1;

CREATE TABLE all_sent AS
SELECT thread_id AS agent, ref, list_filter([request_id], lambda other: other <> ref) AS other_refs,
       retry_of AS parent_ref, sender, body, coalesce(queued_at, ts) AS sent_at,
       CASE WHEN parent_ref IS NOT NULL THEN 'automatic' END AS purpose,
       CASE WHEN s.note IS NOT NULL THEN 'failed' ELSE 'handed' END AS handover, ts AS handed_at,
       CASE WHEN u.request_id IS NOT NULL
                THEN coalesce(s.note, 'bb passed it to the provider, and no turn accepted it') END
           AS handover_note,
       CASE WHEN queued_at IS NOT NULL THEN ts END AS due_at,
       CASE WHEN u.request_id IS NOT NULL AND s.note IS NULL AND t.setting_up AND ts > sweep_now() - INTERVAL 30 MINUTES
            THEN 'its thread to be set up' END AS waits_for,
       x.request_id IS NOT NULL OR t.closed_at IS NOT NULL AS withdrawn,
       -- An acceptance does name it, though that turn seems to be another request's.
       u.request_id IS NOT NULL AND request_id IN (SELECT named_id FROM acceptances WHERE named_id IS NOT NULL)
           AS in_doubt,
       send_options,
       epoch_ms(ts) AS position,
       {stream: 'events', file: r.place.file, key: event_id, "column": 'data', path: r.path} AS origin,
       cite(coalesce(queue_place, r.place), sent_at, body) AS evidence,
       coalesce(s.evidence,
                CASE WHEN queued_at IS NOT NULL THEN cite(r.place, ts, 'client/turn/requested ' || request_id) END)
           AS handover_evidence
FROM requested r
LEFT JOIN (SELECT thread_id, request_id FROM unaccepted) u USING (thread_id, request_id)
LEFT JOIN setbacks s USING (thread_id, request_id)
LEFT JOIN stopped_requests x USING (thread_id, request_id)
LEFT JOIN placed_threads t USING (thread_id)

UNION ALL BY NAME
-- A row that vanished without a request was cancelled, or edited before it went. Neither leaves an event.
SELECT q.thread_id AS agent, id AS ref, q.retry_of_turn_request_id AS parent_ref, q.body, q.sent_at, q.sender,
       CASE WHEN parent_ref IS NOT NULL THEN 'automatic' END AS purpose,
       CASE WHEN given_up THEN 'failed' END AS handover,
       CASE WHEN waits_for IS NULL AND q.claimed_at IS NULL THEN note END AS handover_note,
       q.gone_at IS NULL AS unread, q.gone_at IS NOT NULL AS withdrawn, true AS untraced, in_doubt, waits_for, due_at,
       CASE WHEN q.gone_at IS NULL THEN CASE WHEN q.claimed_at IS NULL THEN 'queued' ELSE 'claimed' END END AS held,
       id AS held_ref,
       json_merge_patch('{}', json_object(
           'model', q.model, 'reasoningLevel', q.reasoning_level, 'permissionMode', q.permission_mode,
           'serviceTier', q.service_tier, 'senderThreadId', q.sender_thread_id, 'attachments', attachments_of(q.parts)))
           AS send_options,
       q.created_at AS position,
       {stream: 'queue', file: q.file, key: id, "column": 'content', path: '[].text'} AS origin,
       cite(q.place, q.sent_at, q.body) AS evidence, failure_evidence AS handover_evidence
FROM queue q LEFT JOIN waiting_rows USING (id) WHERE id NOT IN (SELECT ref FROM requested)

UNION ALL BY NAME
-- Only a sweep from before the edit has seen these.
SELECT thread_id AS agent, data ->> 'requestId' AS ref, sender_of(data) AS sender, ts AS sent_at,
       without_header(text_of(data -> 'input')) AS body, true AS withdrawn, true AS untraced,
       cite(place, ts, body) AS evidence, edit_evidence AS handover_evidence
FROM cut_events WHERE type = 'client/turn/requested' AND ref IS NOT NULL

UNION ALL BY NAME
SELECT thread_id AS agent, id AS ref, from_epoch_ms(created_at) AS sent_at,
       CASE WHEN kind = 'send' THEN coalesce(try(payload::JSON ->> '$..senderThreadId')[1], 'user') ELSE 'bb' END
                AS sender,
       coalesce(array_to_string(try(payload::JSON ->> '$..text'), e'\n'), payload) AS body,
       true AS unread, true AS untraced, true AS in_doubt,
       'bb deferred it while the thread waited on a person, and has not sent it since' AS handover_note,
       cite(place, sent_at, payload) AS evidence
FROM raw_deferred WHERE gone_at IS NULL

UNION ALL BY NAME
SELECT parent AS agent, 'notice:' || child || ':' || turn_id AS ref, child AS sender, ended_at AS sent_at,
       'reply' AS purpose,
       'The child thread ' || child || coalesce(' (' || title || ')', '') || ' has ' || outcome || '.' AS body,
       'dropped' AS handover, true AS untraced, wait_evidence IS NULL AS in_doubt,
       'bb never told the parent that this child had ended'
           || CASE WHEN in_doubt THEN '' ELSE ', because the parent was waiting on a person' END AS handover_note,
       end_evidence AS evidence, wait_evidence AS handover_evidence
FROM untold;

CREATE TABLE messages AS
WITH families AS (SELECT parent_thread_id AS agent, list(thread_id) AS children FROM threads GROUP BY ALL)
SELECT m.*, coalesce(doubt, 'none') AS doubt, doubt_evidence,
       CASE WHEN sender = 'user' THEN 'prompt'
            WHEN list_contains(children, sender) THEN 'result'
            WHEN sender = 'bb' AND list_has_any(children, regexp_extract_all(body, 'thr_\w+')) THEN 'result'
            ELSE 'message' END AS kind
FROM all_sent m LEFT JOIN doubts USING (agent, ref) LEFT JOIN families USING (agent);
