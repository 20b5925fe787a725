-- One row for each turn. It is judged by its own last row, not by the file's: a later healthy turn hides nothing.

CREATE TABLE spans AS
WITH marked AS (
    SELECT *, kind IN ('prompt', 'trigger', 'call', 'answer', 'text', 'output', 'result', 'error', 'interrupt') AS work
    FROM steps WHERE turn IS NOT NULL
),
-- Each block of one response is a row, and each repeats the response's usage.
bills AS (
    SELECT turn, sum(tokens) AS tokens
    FROM (SELECT max(turn) AS turn, arg_max(tokens, n) AS tokens FROM marked WHERE tokens IS NOT NULL
          GROUP BY file_id, response)
    GROUP BY turn
),
grouped AS (
    SELECT file_id, turn,
           max(n) FILTER (work) AS last_n,
           max(n) FILTER (kind = 'resumed') AS resumed_n,
           arg_max(tool, n) FILTER (kind = 'call') AS last_tool,
           list_sort(list_distinct(flatten(
               list(DISTINCT string_split(coalesce(script, tool), e'\n')) FILTER (kind = 'call')))) AS tools,
           max(n) FILTER (kind = 'end') AS end_n,
           max(ts) FILTER (killed) AS tool_killed_at,
           max(ts) FILTER (work OR kind = 'sign') AS last_at,
           count(*) FILTER (work AND kind NOT IN ('prompt', 'trigger')) AS outputs,
           count(*) FILTER (kind = 'prompt') AS prompts,
           count(*) FILTER (kind = 'call') > count(*) FILTER (kind = 'result') AS call_open,
           arg_max(pending_jobs, n) FILTER (kind = 'end') AS pending_jobs,
           bool_or(kind = 'unreadable') AS in_doubt
    FROM marked GROUP BY file_id, turn
    HAVING outputs > 0 OR prompts > 0  -- /exit and /compact are no turns
)
SELECT g.*, b.tokens, f.id, f.parent, l.kind AS last_kind, l.ts AS last_ts
FROM grouped g JOIN steps f ON f.n = g.turn LEFT JOIN steps l ON l.n = g.last_n LEFT JOIN bills b ON b.turn = g.turn;

CREATE TABLE judged AS
WITH each_copy AS (
    SELECT *,
           lead(turn) OVER in_file IS NOT NULL AS followed,
           -- A CLI that is told to exit kills its tool and lives on for a moment, in which the model may get a last word.
           coalesce(last_kind = 'answer' AND last_ts < tool_killed_at + INTERVAL 5 SECONDS, false) AS ended_in_exit,
           CASE
               WHEN last_kind = 'error' THEN 'failed'
               WHEN last_kind = 'interrupt' THEN 'stopped'
               WHEN ended_in_exit THEN 'died'
               WHEN last_kind = 'answer' OR end_n > last_n THEN 'completed'
               -- Old versions give no stop reason and no end row: a last word with no call open, and then quiet, is the
               -- end.
               WHEN last_kind = 'text' AND NOT call_open AND (
                   followed OR (max(end_n) OVER (PARTITION BY file_id) IS NULL
                                AND last_at < sweep_now() - INTERVAL 2 MINUTES)
               ) THEN 'completed'
               WHEN resumed_n > last_n THEN 'died'
               -- Esc before any output writes nothing, and the next prompt takes this one's place in the tree.
               WHEN outputs = 0 AND lead(parent) OVER in_file = parent THEN 'stopped'
               ELSE 'open'
           END AS outcome
    FROM spans
    WINDOW in_file AS (PARTITION BY file_id ORDER BY turn)
)
-- A fork copies turns under their old ids. It cuts off one that is still running, so the liveliest copy is the true one.
SELECT *, id IS NULL OR row_number() OVER (
           PARTITION BY id ORDER BY last_at DESC, rank, turn) = 1 AS true_copy
FROM each_copy LEFT JOIN seniority USING (file_id);
