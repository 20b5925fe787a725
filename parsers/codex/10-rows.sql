-- Says what each row is, and which turn it belongs to. A subagent's file copies its parent's prompts, so it is no
-- session. There are many rows, so the tables here hold no text: a later step fetches the few rows that are quoted.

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
           WHEN what = 'entered_review_mode' OR item = 'EnteredReviewMode' THEN 'review'
           WHEN what IN ('task_complete', 'turn_complete') THEN 'end'
           WHEN what = 'turn_aborted' THEN 'abort'
           WHEN what = 'user_message' OR item = 'UserMessage' THEN 'prompt'
           WHEN role = 'user' THEN CASE
               -- A Stop hook makes the turn go on, and agmsg's brings new work.
               WHEN user_text LIKE '<hook_prompt %' THEN 'hook'
               WHEN regexp_matches(user_text, '^\s*(<[a-z_ ]+[ >]|# AGENTS\.md)') THEN 'context'
               WHEN type = 'message' THEN 'prompt'
               ELSE 'echo' END
           -- A plan and a review are answers, though the turn's end row names none.
           WHEN phase = 'final_answer' OR item IN ('Plan', 'ExitedReviewMode') OR what = 'exited_review_mode' THEN 'answer'
           WHEN role = 'assistant' OR what = 'agent_message' THEN 'text'
           WHEN what = 'context_compacted' OR item = 'ContextCompaction' THEN 'compacted'
           WHEN type <> 'event_msg' AND what LIKE '%_call' THEN 'call'
           WHEN type <> 'event_msg' AND what LIKE '%_output' THEN 'result'
           WHEN what IN ('reasoning', 'token_count', 'item_completed') THEN 'sign'
           WHEN type = 'event_msg' AND what NOT IN (
                   'thread_settings_applied', 'thread_name_updated', 'thread_goal_updated', 'thread_rolled_back',
                   'item_started')
               AND NOT regexp_matches(what, '^agent_reasoning|^(exec|patch|mcp|web|collab|image)_.*(begin|end)$|^view_image') THEN 'unknown'
           ELSE 'context'
       END AS kind,
       -- A built-in tool, such as web_search, has a type of row and no name.
       CASE WHEN what LIKE '%_call' THEN tool_call(coalesce(tool, what[:-6]), command_in(arguments)) END AS called,
       role = 'user' AS from_user, phase = 'commentary' AS commentary, forked_from
FROM timed WHERE by_now(ts) AND (in_full OR in_view(ts));

-- A review is one turn, though its reviewer's task_started is copied in beside the row that begins it.
UPDATE classified SET kind = CASE WHEN second THEN 'sign' ELSE 'start' END
FROM (
    SELECT n, kind AS was, lag(kind) OVER in_file AS before,
           before || ' ' || kind IN ('start review', 'review start')
               AND ts - lag(ts) OVER in_file < INTERVAL 2 SECONDS AS second
    FROM classified SEMI JOIN (FROM classified WHERE kind = 'review') USING (file_id)
    WHERE kind IN ('start', 'review', 'end', 'abort', 'call', 'answer')
    WINDOW in_file AS (PARTITION BY file_id ORDER BY n)
) r WHERE r.n = classified.n AND (was = 'review' OR second);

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
       max(n) FILTER (kind = 'unreadable') AS unreadable_n, count(*) AS row_count, min(line) AS first_line,
       max(written_before) AS written_before
FROM steps GROUP BY file_id;

CREATE TABLE spans AS
SELECT file_id, turn, min(n) AS first_n, arg_min(kind, n) AS first_kind,
       min(n) FILTER (kind IN ('prompt', 'echo')) AS prompt_n,
       max(n) FILTER (kind IN ('start', 'prompt', 'text', 'answer', 'call', 'result')) AS last_n,
       arg_max(kind, n) FILTER (kind IN ('start', 'prompt', 'text', 'answer', 'call', 'result')) AS last_kind,
       max(n) FILTER (kind = 'answer') AS answer_n,
       -- A compaction's summary is written as a final answer, and the turn goes on.
       coalesce(answer_n > max(n) FILTER (kind IN ('start', 'prompt', 'hook', 'call', 'result', 'compacted')), false)
           AS answered,
       max(n) FILTER (kind IN ('prompt', 'hook')) AS last_prompt_n,
       max(n) FILTER (kind = 'unknown' OR (kind = 'text' AND commentary IS NULL)) AS unclear_n,
       max(n) FILTER (kind IN ('end', 'abort')) AS end_n,
       arg_max(kind, n) FILTER (kind IN ('end', 'abort')) AS end_kind,
       -- Rows that open the next turn of an unmarked file come before its prompt, and are no sign of life in this one.
       max(ts) FILTER (kind NOT IN ('context', 'echo', 'unknown')) AS last_ts,
       max(written_before) AS written_before,
       count(*) FILTER (kind = 'prompt') AS prompts,
       count(*) FILTER (kind IN ('text', 'answer', 'call')) AS outputs,
       arg_max(tool, n) FILTER (kind = 'call') AS last_tool,
       list_sort(list_distinct(list(called) FILTER (kind = 'call'))) AS tools,
       sum(tokens) AS tokens,
       bool_or(kind = 'unreadable') AS unreadable
FROM steps WHERE turn IS NOT NULL GROUP BY file_id, turn;
