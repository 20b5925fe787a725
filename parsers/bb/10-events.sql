-- Each thread's own events, and the server's log.

CREATE TABLE threads AS
SELECT id AS thread_id, * EXCLUDE (id, created_at), from_epoch_ms(created_at) AS created_at,
       if_by_now(coalesce(from_epoch_ms(least(archived_at, deleted_at)), CASE WHEN is_live() THEN gone_at END))
           AS closed_at
FROM raw_threads;

-- Events are bulky, so later steps pass on an event's rowid, and fetch it only to cite it.
CREATE TABLE events AS
SELECT id, thread_id, sequence, turn_id, type, parent_tool_call_id, place, from_epoch_ms(created_at) AS ts,
       CASE WHEN json_valid(data) THEN data END::JSON AS data
FROM raw_events WHERE by_now(ts) AND epoch_ms_in_view(created_at);

CREATE TABLE newest_events AS
FROM events WHERE rowid IN (SELECT unnest(max_by(rowid, coalesce(ts, 'infinity'), 3)) FROM events GROUP BY type);

-- To edit a message is to delete it and all that followed.
CREATE TABLE edits AS
SELECT thread_id, sequence, ts, try_cast(data ->> '$.metadata.cutoffSequence' AS BIGINT) AS first_cut,
       try_cast(data ->> '$.metadata.oldMaxSequence' AS BIGINT) AS last_cut,
       cite(place, ts, 'a person edited the thread, which deleted this request') AS evidence
FROM events WHERE type = 'system/operation' AND (data ->> 'operation') = 'edit_message';

-- An edit reaches into the archive unless it leaves some event after the cut.
CREATE TABLE late_evidence AS
SELECT NULL FROM raw_events_history WHERE is_late(seen_at, from_epoch_ms(created_at))
UNION ALL
SELECT NULL FROM edits x
WHERE is_late(ts, coalesce((SELECT max(ts) FROM events e WHERE e.thread_id = x.thread_id AND e.sequence < first_cut), '-infinity'));

-- A fork begins with copies of its source's requests and turns, under the same ids. They are not its own work.
CREATE TABLE inheritance AS
WITH named AS (
    SELECT thread_id, sequence, turn_id, ts, t.origin_kind, t.created_at,
           coalesce(data ->> 'requestId', data ->> 'clientRequestId') AS request_id
    FROM (
        FROM events
        UNION ALL BY NAME
        SELECT thread_id, type, try_cast(data AS JSON) AS data FROM raw_events
        WHERE NOT epoch_ms_in_view(created_at) AND thread_id IN (SELECT source_thread_id FROM threads WHERE in_view(created_at))
    ) e JOIN threads t USING (thread_id)
    WHERE type IN ('client/turn/requested', 'turn/input/accepted')
),
copies AS (
    FROM named WHERE request_id IS NOT NULL
    QUALIFY created_at > min(created_at) OVER (PARTITION BY request_id) OR (origin_kind = 'fork' AND ts < created_at)
)
SELECT thread_id, max(sequence) AS last_copied
FROM (SELECT thread_id, sequence FROM copies
      UNION ALL SELECT thread_id, e.sequence FROM events e JOIN copies USING (thread_id, turn_id))
GROUP BY ALL;

DELETE FROM events e USING inheritance i WHERE i.thread_id = e.thread_id AND sequence <= last_copied;
CREATE TABLE cut_events AS
SELECT e.rowid AS event, e.*, x.evidence AS edit_evidence FROM events e JOIN edits x USING (thread_id)
WHERE e.sequence BETWEEN first_cut AND last_cut AND e.ts < x.ts
QUALIFY row_number() OVER (PARTITION BY e.rowid ORDER BY x.ts) = 1;
DELETE FROM events WHERE rowid IN (SELECT event FROM cut_events);

CREATE MACRO cite_event(e) AS cite(e.place, e.ts, e.type || ' ' || coalesce(e.data::VARCHAR, ''));
CREATE VIEW citations AS SELECT rowid AS event, cite_event(e) AS evidence FROM events e;
CREATE MACRO text_of(parts) AS nullif(array_to_string(json_extract_string(parts, '$[*].text'), e'\n'), '');
CREATE MACRO without_header(text) AS regexp_replace(coalesce(text, ''), '^\[bb message from thread:[^\]\n]*\]\s*', '');
CREATE MACRO sender_of(request) AS
    CASE WHEN (request ->> 'initiator') = 'system' THEN 'bb' ELSE coalesce(request ->> 'senderThreadId', 'user') END;
CREATE MACRO attachments_of(parts) AS
    nullif(list_filter(json_extract(parts, '$[*]'), lambda part: (part ->> 'type') <> 'text'), []);

CREATE TABLE log AS
SELECT from_epoch_ms(time) AS ts, position, row_id, thread_id, error,
       CASE WHEN msg = 'Server listening' THEN 'server_started'
            WHEN msg LIKE 'Queued message % failed' THEN 'drain_failed'
            WHEN msg = 'Event loop stalled' THEN 'server_overloaded'
            WHEN msg = 'Daemon WebSocket closed' THEN 'host_disconnected'
            WHEN msg = 'Session opened' THEN 'host_connected' END AS event,
       concat_ws(': ', msg, error) AS text, cite(place, ts, concat_ws(': ', msg, row_id, error)) AS evidence
FROM raw_server_log WHERE event IS NOT NULL AND ts IS NOT NULL AND by_now(ts);

CREATE VIEW log_events AS
SELECT position, event, thread_id AS agent, ts AS earliest, ts AS latest, text, evidence FROM log;

CREATE TABLE eras AS
SELECT CASE WHEN contains(sql, 'waiting_on') THEN 'September 2026 or later'
            WHEN contains(sql, 'sort_key') THEN 'August 2026'
            ELSE 'May 2026' END AS era
FROM raw_schema;
CREATE MACRO stop_pauses_queue() AS (SELECT coalesce(bool_or(contains(sql, 'waiting_on')), false) FROM raw_schema);

CREATE TABLE notes AS
SELECT 'there is no logs/server.*.log, so an orphaned claim can only be suspected' AS note
WHERE NOT EXISTS (FROM facts.files WHERE stream = 'server_log' AND known_lines > 0 AND starts_with(path, source_path() || '/'));

CREATE TABLE work_done AS
SELECT thread_id, turn_id, from_epoch_ms(max(created_at)) AS last_at,
       count(*) FILTER (type = 'item/completed') AS steps, arg_max(item_kind, sequence) AS last_item,
       -- A kind that is not known here may be a tool.
       list(DISTINCT item_kind ORDER BY item_kind)
           FILTER (item_kind NOT IN ('userMessage', 'agentMessage', 'reasoning', 'plan', 'contextCompaction')) AS tools,
       max(sequence) AS last_sequence, any_value(file) AS file
FROM raw_activity_history WHERE by_now(from_epoch_ms(created_at)) AND epoch_ms_in_view(created_at) GROUP BY ALL;

-- Rows that no longer say what they used to would make a broken fleet look healthy, or a healthy one broken.
CREATE TABLE problems AS
WITH newest AS (
    SELECT type, any_value(place.file) AS file,
           count(*) FILTER (ts IS NOT NULL AND CASE type
               WHEN 'client/turn/requested' THEN (data ->> 'requestId') IS NOT NULL
                   AND json_type(data, 'input') = 'ARRAY'
               WHEN 'turn/input/accepted' THEN (data ->> 'clientRequestId') IS NOT NULL AND turn_id IS NOT NULL
               WHEN 'turn/completed' THEN (data ->> 'status') IS NOT NULL AND turn_id IS NOT NULL
               ELSE true END) AS understood
    FROM newest_events GROUP BY type
),
turns_of AS (
    SELECT count(*) AS turns, any_value(file) AS file FROM work_done
    WHERE (SELECT count(DISTINCT type) FROM raw_events_history
           WHERE type IN ('client/turn/requested', 'turn/input/accepted')) < 2
),
troubles AS (
    SELECT file, 'its newest ' || type || ' events are not in a form that sweeper knows' AS trouble
    FROM newest WHERE understood = 0
    UNION ALL
    SELECT file, 'it holds turns, but not the events by which sweeper follows a message'
    FROM turns_of WHERE turns >= 5
    UNION ALL
    SELECT any_value(file), 'its queued messages are not in a form that sweeper knows'
    FROM raw_queue WHERE gone_at IS NULL AND retry_of_turn_request_id IS NULL
    HAVING bool_and(from_epoch_ms(created_at) IS NULL OR try(json_type(content)) IS DISTINCT FROM 'ARRAY')
    UNION ALL
    SELECT file, 'none of its lines has a time and a message'
    FROM raw_server_log WHERE present GROUP BY file HAVING count(*) >= 30 AND count(time || msg) = 0
)
SELECT file || ': ' || trouble || '; the bb parser needs mending' AS problem FROM troubles;
