-- Says what each row is, and which turn it belongs to.

-- What a watched command prints starts a turn as a prompt does. That is how agmsg's watcher reaches a session.
CREATE VIEW unwrapped AS
SELECT * EXCLUDE (printed) REPLACE (
           coalesce(replace(replace(replace(printed, '&lt;', '<'), '&gt;', '>'), '&amp;', '&'), text) AS text,
           CASE WHEN printed IS NULL THEN origin END AS origin)
FROM (SELECT *, nullif(regexp_extract(text, '(?s)^<task-notification>.*?<event>(.*)</event>', 1), '') AS printed
      FROM raw_rows);

CREATE TABLE classified AS
WITH timed AS (SELECT *, from_iso(timestamp) AS ts FROM unwrapped WHERE NOT coalesce(sidechain, false))
SELECT file_id, line, place, uuid, parent, ts, cwd, version, prompt_source, tool, tool_id, result, pending_jobs, said,
       response_id, error, status,
       regexp_replace(parse_filename(file), '\.jsonl.*$', '') AS session_id,  -- a fork's rows may name the old one
       row_number() OVER (ORDER BY file_id, line, bad DESC, ts) AS n,
       trim(regexp_replace(text, '</?pasted_content id="[^"]*">', '', 'g'), e'\n') AS text,
       coalesce(input_tokens, 0) + coalesce(cache_write_tokens, 0) + coalesce(cache_read_tokens, 0) + output_tokens
           AS tokens,
       CASE
           WHEN bad OR (ts IS NULL AND type IN ('user', 'assistant')) THEN 'unreadable'
           WHEN type = 'queue-operation' THEN subtype  -- enqueue, dequeue, remove or popAll
           WHEN type = 'attachment' THEN CASE WHEN text LIKE '<task-notification>%' THEN 'sign' ELSE 'absorbed' END
           WHEN type = 'system' AND subtype IN ('turn_duration', 'stop_hook_summary') THEN 'end'
           WHEN type = 'call-started' OR subtype IN ('api_error', 'compact_boundary') THEN 'sign'
           WHEN type = 'assistant' THEN CASE
               WHEN api_error THEN 'error'
               WHEN model = '<synthetic>'
                   THEN CASE WHEN said LIKE 'No response requested%' THEN 'resumed' ELSE 'error' END
               WHEN tool IS NOT NULL THEN 'call'
               WHEN stop_reason IN ('end_turn', 'stop_sequence', 'refusal') THEN 'answer'
               WHEN stop_reason IS NULL AND said IS NOT NULL THEN 'text'
               ELSE 'output' END
           WHEN type = 'user' THEN CASE
               WHEN text LIKE '[Request interrupted by user%' THEN 'interrupt'
               WHEN contains(blocks, 'tool_result') THEN 'result'
               WHEN meta OR summary OR regexp_matches(text, '^<(local-command-|bash-)') THEN NULL
               WHEN origin = 'task-notification'
                   OR regexp_matches(text, '^<(task-notification|command-(name|message))>') THEN 'trigger'
               ELSE 'prompt' END
       END AS kind
FROM timed
WHERE by_now(ts) AND in_view(ts)
-- Some versions wrote a session's history into its file again at each turn.
QUALIFY uuid IS NULL OR row_number() OVER (PARTITION BY file_id, uuid ORDER BY line) = 1;

-- Prompts that leave the queue together get one answer, so they share a turn.
CREATE TABLE openings AS
SELECT n FROM (FROM classified WHERE kind IN ('prompt', 'trigger', 'call', 'answer', 'text', 'output', 'result',
                                              'error', 'interrupt', 'resumed'))
WINDOW in_file AS (PARTITION BY file_id ORDER BY n)
QUALIFY (
    kind IN ('prompt', 'trigger')
    AND NOT coalesce(
        lag(kind) OVER in_file IN ('prompt', 'trigger')
        AND ts - lag(ts) OVER in_file < CASE WHEN prompt_source = 'queued' THEN INTERVAL 5 SECONDS
                                             ELSE INTERVAL 1 SECOND END,
        false)
) OR lag(kind) OVER in_file IS NULL;  -- the turn's first rows may have expired

CREATE TABLE steps AS
SELECT c.*, max(o.n) OVER (PARTITION BY file_id ORDER BY c.n) AS turn
FROM classified c LEFT JOIN openings o USING (n)
WHERE kind IS NOT NULL;

CREATE TABLE sessions AS
WITH neighbours AS (
    -- An unreadable line has no time. It was written before the next line that has one.
    SELECT *, last_value(ts IGNORE NULLS) OVER (PARTITION BY file_id ORDER BY n DESC ROWS UNBOUNDED PRECEDING)
               AS by_then,
           max(ts) OVER (PARTITION BY file_id) AS last_ts
    FROM steps
)
SELECT session_id, arg_min(cwd, n) AS working_dir, arg_max(version, n) AS version, min(ts) AS started_at,
       max(ts) AS last_at,
       (SELECT max(from_iso(timestamp)) FROM raw_rows WHERE NOT is_live()) AS goes_on_until,
       max(coalesce(by_then, last_ts + INTERVAL 1 DAY)) FILTER (kind = 'unreadable') AS unreadable_at,
       cite(arg_min(place, n), min(ts), 'session ' || session_id) AS evidence
FROM neighbours GROUP BY session_id HAVING count(turn) > 0;
