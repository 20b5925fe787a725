-- Says what each row is, and which turn it belongs to. A subagent's file copies its parent's prompts, so it is left
-- out. There are many rows, so the tables here hold no text: a later step fetches the few rows that are quoted.

CREATE VIEW timed AS
SELECT *, position AS n, from_iso(timestamp) AS ts, coalesce("inner", type) AS what FROM raw_rows WHERE subagent IS NULL;

-- A shell's command is a text, or the last word of `bash -lc TEXT`.
CREATE MACRO command_in(arguments) AS try(coalesce(
    arguments ->> '$.cmd', arguments ->> '$.command[#-1]', arguments ->> '$.command'));

CREATE TABLE classified AS
SELECT file_id, line, n, ts, key_of(turn_id) AS turn_key, version, tool, tokens, written_before,
       result IS NOT NULL AS has_result,
       coalesce(cwd IS NOT NULL OR user_text LIKE '<environment_context>%<cwd>_%</cwd>%', false) AS has_cwd,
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
       END AS kind,
       -- A built-in tool, such as web_search, has a type of row and no name.
       CASE WHEN kind = 'call' THEN tool_call(coalesce(tool, what[:-6]), command_in(arguments)) END AS called,
       role = 'user' AS from_user, forked_from
FROM timed WHERE by_now(ts) AND in_view(ts);

-- The oldest versions mark no turns, so there each prompt opens one.
CREATE TABLE steps AS
WITH opened AS (
    SELECT file_id, n, kind = 'start' OR (kind = 'prompt' AND coalesce(n < first_start, true)) AS opens
    FROM classified
    LEFT JOIN (SELECT file_id, min(n) AS first_start FROM classified WHERE kind = 'start' GROUP BY ALL) USING (file_id)
),
starts AS (SELECT file_id, turn_key, min(n) AS turn FROM classified WHERE kind = 'start' GROUP BY ALL)
SELECT c.*, coalesce(s.turn, o.turn) AS turn
FROM classified c
JOIN (SELECT n, max(n) FILTER (opens) OVER (PARTITION BY file_id ORDER BY n) AS turn FROM opened) o USING (n)
LEFT JOIN starts s USING (file_id, turn_key);
DROP TABLE classified;

CREATE TABLE file_spans AS
SELECT file_id, min(n) AS first_n, max(n) AS last_n, min(n) FILTER (has_cwd) AS cwd_n, min(ts) AS started_at,
       max(ts) AS last_at, count(turn) AS in_turns, arg_max(version, n) AS version,
       arg_min(forked_from, n) AS forked_from,
       max(n) FILTER (kind = 'unreadable') AS unreadable_n, count(*) AS row_count, min(line) AS first_line
FROM steps GROUP BY file_id;

CREATE TABLE spans AS
SELECT file_id, turn, min(n) AS first_n, arg_min(kind, n) AS first_kind,
       min(n) FILTER (kind IN ('prompt', 'echo')) AS prompt_n,
       max(n) FILTER (kind IN ('start', 'prompt', 'text', 'call', 'result')) AS last_n,
       arg_max(kind, n) FILTER (kind IN ('start', 'prompt', 'text', 'call', 'result')) AS last_kind,
       max(n) FILTER (kind IN ('end', 'abort')) AS end_n,
       arg_max(kind, n) FILTER (kind IN ('end', 'abort')) AS end_kind,
       -- Rows that open the next turn of an unmarked file come before its prompt, and are no sign of life in this one.
       max(ts) FILTER (kind NOT IN ('context', 'echo')) AS last_ts,
       max(written_before) AS written_before,
       count(*) FILTER (kind = 'prompt') AS prompts,
       count(*) FILTER (kind IN ('text', 'call')) AS outputs,
       arg_max(tool, n) FILTER (kind = 'call') AS last_tool,
       list_sort(list(DISTINCT called) FILTER (kind = 'call')) AS tools,
       sum(tokens) AS tokens,
       bool_or(kind = 'unreadable') AS unreadable
FROM steps WHERE turn IS NOT NULL GROUP BY file_id, turn;
