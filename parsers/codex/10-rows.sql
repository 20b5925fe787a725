-- Says what each row is, and which turn it belongs to. A subagent's file copies its parent's prompts, so it is left
-- out.

CREATE TABLE classified AS
WITH timed AS (
    SELECT *, from_iso(timestamp) AS ts, coalesce("inner", type) AS what FROM raw_rows WHERE subagent IS NULL
)
SELECT file_id, line, place, ts, ordinal, turn_id, version, answer, error, error_kind, tool, call_id, tokens, said,
       result,
       written_before, from_iso(created) AS created_at, from_epoch(started_at) AS started_at,
       coalesce(thread, regexp_replace(parse_filename(file), '\.jsonl.*$', '')) AS session_id,
       coalesce(cwd, nullif(regexp_extract(user_text, '(?s)^<environment_context>.*?<cwd>(.*?)</cwd>', 1), '')) AS cwd,
       row_number() OVER (ORDER BY file_id, line, bad DESC, ts) AS n,
       coalesce(message, item_text, user_text) AS text,
       CASE
           WHEN bad THEN 'unreadable'
           WHEN what IN ('task_started', 'turn_started') THEN 'start'
           WHEN what IN ('task_complete', 'turn_complete') THEN 'end'
           WHEN what = 'turn_aborted' THEN 'abort'
           WHEN what = 'user_message' OR item = 'UserMessage' THEN 'prompt'
           WHEN role = 'user' THEN CASE
               WHEN regexp_matches(user_text, '^\s*(<[a-z_ ]+[ >]|# AGENTS\.md)') THEN 'context'
               WHEN type = 'message' THEN 'prompt'
               ELSE 'echo' END
           WHEN role = 'assistant' OR what = 'agent_message' THEN 'text'
           WHEN type <> 'event_msg' AND what LIKE '%_call' THEN 'call'
           WHEN type <> 'event_msg' AND what LIKE '%_output' THEN 'result'
           WHEN what IN ('reasoning', 'token_count', 'item_completed') THEN 'sign'
           ELSE 'context'
       END AS kind
FROM timed WHERE by_now(ts) AND in_view(ts);

-- The oldest versions mark no turns, so there each prompt opens one.
CREATE TABLE steps AS
WITH opened AS (
    SELECT *, kind = 'start' OR (kind = 'prompt' AND count(*) FILTER (kind = 'start') OVER in_file = 0) AS opens
    FROM classified WINDOW in_file AS (PARTITION BY file_id ORDER BY n)
),
starts AS (SELECT file_id, turn_id, min(n) AS turn FROM classified WHERE kind = 'start' GROUP BY ALL)
SELECT o.*, coalesce(s.turn, max(n) FILTER (opens) OVER (PARTITION BY file_id ORDER BY n)) AS turn
FROM opened o LEFT JOIN starts s USING (file_id, turn_id);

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
       cite(arg_min(place, n), min(ts), 'thread ' || session_id) AS evidence
FROM neighbours GROUP BY session_id HAVING count(turn) > 0;
