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
called AS (
    SELECT turn, list_sort(list_distinct(flatten(list(string_split(tool, e'\n'))))) AS tools
    FROM (SELECT DISTINCT turn, coalesce(script, tool) AS tool FROM steps WHERE kind = 'call') GROUP BY turn
),
grouped AS (
    SELECT file_id, turn,
           max(n) FILTER (work) AS last_n,
           -- A signal or a hang-up leaves the CLI time to write that it shuts down, and then to kill its tool.
           coalesce(max(n) FILTER (kind = 'resumed'), max(n) FILTER (kind = 'shutdown')) AS resumed_n,
           max(n) FILTER (kind = 'shutdown') > max(n) FILTER (work AND kind <> 'result') AS shut_down,
           arg_max(tool, n) FILTER (kind = 'call') AS last_tool,
           max(n) FILTER (kind = 'end') AS end_n,
           max(n) FILTER (kind = 'retry') AS retry_n,
           max(n) FILTER (kind = 'unknown') AS unknown_n,
           bool_or(kind = 'answer') AS answered,
           max(ts) FILTER (killed) AS tool_killed_at,
           max(ts) FILTER (work OR kind IN ('sign', 'retry')) AS last_at,
           count(*) FILTER (work AND kind NOT IN ('prompt', 'trigger')) AS outputs,
           count(*) FILTER (kind = 'prompt') AS prompts,
           coalesce(max(n) FILTER (kind = 'call') > coalesce(max(n) FILTER (kind = 'result'), 0), false) AS call_open,
           arg_max(pending_jobs, n) FILTER (kind = 'end') AS pending_jobs,
           bool_or(kind = 'unreadable') AS unreadable
    FROM marked GROUP BY file_id, turn
    HAVING outputs > 0 OR prompts > 0  -- /exit and /compact are no turns
)
SELECT g.*, b.tokens, c.tools, f.id, f.parent, l.kind AS last_kind, l.ts AS last_ts, l.strange
FROM grouped g JOIN steps f ON f.n = g.turn LEFT JOIN steps l ON l.n = g.last_n LEFT JOIN bills b ON b.turn = g.turn
LEFT JOIN called c ON c.turn = g.turn;

CREATE TABLE judged AS
WITH each_copy AS (
    SELECT *,
           lead(turn) OVER in_file IS NOT NULL AS followed,
           -- A CLI that is told to exit kills its tool and lives on for a moment, in which the model may get a last word.
           coalesce(last_kind = 'answer' AND last_ts < tool_killed_at + INTERVAL 5 SECONDS, false) AS ended_in_exit,
           coalesce(end_n > retry_n AND retry_n > last_n, false) AS gave_up,  -- with no error row after its retries
           CASE
               WHEN last_kind = 'error' THEN 'failed'
               WHEN last_kind = 'interrupt' THEN 'stopped'
               WHEN ended_in_exit THEN 'died'
               WHEN last_kind = 'answer' THEN 'completed'
               WHEN gave_up THEN 'failed'
               -- An end row straight after a prompt is that of the turn before, written late.
               WHEN end_n > last_n AND outputs > 0 THEN 'completed'
               -- Some versions give no stop reason, and often no end row: a last word with no call open, and then
               -- quiet, is the end.
               WHEN last_kind = 'text' AND NOT call_open AND (followed OR last_at < sweep_now() - INTERVAL 2 MINUTES)
                   THEN 'completed'
               WHEN resumed_n > last_n OR shut_down THEN 'died'
               -- Esc before any output writes nothing, and the next prompt takes this one's place in the tree.
               WHEN outputs = 0 AND lead(parent) OVER in_file = parent THEN 'stopped'
               ELSE 'open'
           END AS outcome,
           -- It would count as lost, but it has given an answer, or its last rows can be read two ways.
           outcome IN ('open', 'died', 'failed')
               AND (answered OR gave_up OR strange OR (last_kind = 'text' AND NOT call_open)
                    OR (last_kind <> 'error' AND unknown_n > last_n)) AS may_have_ended
    FROM spans
    WINDOW in_file AS (PARTITION BY file_id ORDER BY turn)
)
-- A fork copies turns under their old ids. It cuts off one that is still running, so the liveliest copy is the true one.
-- After a compaction it copies only the last rows of a turn, and those are no turn.
SELECT *, id IS NULL OR (
           row_number() OVER (PARTITION BY id ORDER BY last_at DESC, outcome = 'died', rank, turn) = 1
           AND id NOT IN (SELECT id FROM copies WHERE n <> turn)) AS true_copy
FROM each_copy LEFT JOIN seniority USING (file_id);
