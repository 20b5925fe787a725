-- Says what each row is, and which turn it belongs to. There are many rows, so the tables here hold no text: an id is
-- compared by its hash, and a later step fetches the few rows that are quoted.

-- What a watched command prints starts a turn as a prompt does. That is how agmsg's watcher reaches a session.
CREATE VIEW unwrapped AS
SELECT * EXCLUDE (printed) REPLACE (
           coalesce(replace(replace(replace(printed, '&lt;', '<'), '&gt;', '>'), '&amp;', '&'), text) AS text,
           CASE WHEN printed IS NULL THEN origin END AS origin),
       position AS n, from_iso(timestamp) AS ts
FROM (SELECT *, CASE WHEN text LIKE '<task-notification>%'
                         THEN nullif(regexp_extract(text, '(?s)^.*?<event>(.*)</event>', 1), '') END AS printed
      FROM raw_rows WHERE NOT coalesce(sidechain, false));

CREATE MACRO unpasted(text) AS trim(
    CASE WHEN contains(text, 'pasted_content') THEN regexp_replace(text, '</?pasted_content id="[^"]*">', '', 'g')
         ELSE text END, e'\n');

CREATE TABLE every_row AS
SELECT file_id, n, ts, key_of(uuid) AS id, key_of(parent) AS parent, key_of(coalesce(response_id, uuid)) AS response,
       key_of(unpasted(text)) AS text_key, version, tool, pending_jobs, prompt_source = 'queued' AS queued,
       result IS NOT NULL AS has_result,
       regexp_matches(result, '^Exit code (137|143)\n\[Request interrupted by user') AS killed,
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
FROM unwrapped WHERE by_now(ts) AND in_view(ts);

-- Some versions wrote a session's history into its file again at each turn.
DELETE FROM every_row WHERE kind IS NULL OR n IN (
    SELECT n FROM every_row JOIN (
        SELECT file_id, id, min(n) AS first FROM every_row WHERE id IS NOT NULL GROUP BY ALL HAVING count(*) > 1
    ) USING (file_id, id) WHERE n > first);

-- Prompts that leave the queue together get one answer, so they share a turn.
CREATE TABLE openings AS
SELECT n AS turn FROM every_row
WHERE kind IN ('prompt', 'trigger', 'call', 'answer', 'text', 'output', 'result', 'error', 'interrupt', 'resumed')
WINDOW in_file AS (PARTITION BY file_id ORDER BY n)
QUALIFY (
    kind IN ('prompt', 'trigger')
    AND NOT coalesce(
        lag(kind) OVER in_file IN ('prompt', 'trigger')
        AND ts - lag(ts) OVER in_file < CASE WHEN queued THEN INTERVAL 5 SECONDS ELSE INTERVAL 1 SECOND END,
        false)
) OR lag(kind) OVER in_file IS NULL;  -- the turn's first rows may have expired

CREATE TABLE steps AS
FROM every_row JOIN (
    SELECT n, max(turn) OVER (PARTITION BY r.file_id ORDER BY n ROWS UNBOUNDED PRECEDING) AS turn
    FROM every_row r LEFT JOIN openings ON turn = n
) USING (n);
DROP TABLE every_row;

CREATE TABLE file_spans AS
SELECT file_id, min(n) AS first_n, max(n) AS last_n, min(ts) AS started_at, max(ts) AS last_at, count(turn) AS in_turns,
       arg_max(version, n) AS version, max(n) FILTER (kind = 'unreadable') AS unreadable_n, count(*) AS row_count,
       count(*) FILTER (kind IN ('call', 'answer', 'text', 'output')) AS outputs,
       count(*) FILTER (kind IN ('prompt', 'trigger', 'result')) AS inputs
FROM steps GROUP BY file_id;
