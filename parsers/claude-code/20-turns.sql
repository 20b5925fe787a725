-- One row for each turn. It is judged by its own last row, not by the file's: a later healthy turn hides nothing.

CREATE TABLE spans AS
WITH marked AS (
    SELECT *, kind IN ('prompt', 'trigger', 'call', 'answer', 'text', 'output', 'result', 'error', 'interrupt') AS work,
           -- Each block of one response is a row, and each repeats the response's usage.
           row_number() OVER (PARTITION BY file_id, coalesce(response_id, uuid) ORDER BY n DESC) = 1 AS billed
    FROM steps WHERE turn IS NOT NULL
)
SELECT file_id, turn, any_value(session_id) AS session_id,
       arg_min({kind: kind, uuid: uuid, parent: parent, ts: ts, place: place, text: left(text, 400)}, n) AS first,
       arg_max({kind: kind, n: n, ts: ts, place: place, said: said, tool: tool, error: error, status: status}, n)
           FILTER (work) AS last,
       arg_max({n: n, ts: ts, place: place, said: said}, n) FILTER (kind = 'resumed') AS resumed,
       max(n) FILTER (kind = 'end') AS end_n,
       max(ts) FILTER (regexp_matches(result, '^Exit code (137|143)\n\[Request interrupted by user')) AS tool_killed_at,
       max(ts) FILTER (work OR kind = 'sign') AS last_at,
       count(*) FILTER (work AND kind NOT IN ('prompt', 'trigger')) AS outputs,
       count(*) FILTER (kind = 'prompt') AS prompts,
       count(*) FILTER (kind = 'call') > count(*) FILTER (kind = 'result') AS call_open,
       arg_max(tool, n) FILTER (kind = 'call') AS last_tool,
       arg_max(pending_jobs, n) FILTER (kind = 'end') AS pending_jobs,
       sum(tokens) FILTER (billed) AS tokens,
       bool_or(kind = 'unreadable') AS in_doubt
FROM marked GROUP BY file_id, turn
HAVING outputs > 0 OR prompts > 0;  -- /exit and /compact are no turns

CREATE TABLE judged AS
SELECT *,
       coalesce(first.uuid, session_id || ':' || first.place.locator) AS turn_id,
       lead(turn) OVER in_file IS NOT NULL AS followed,
       max(last_at) OVER (PARTITION BY file_id) AS file_last_at,
       -- A CLI that is told to exit kills its tool and lives on for a moment, in which the model may get a last word.
       coalesce(last.kind = 'answer' AND last.ts < tool_killed_at + INTERVAL 5 SECONDS, false) AS ended_in_exit,
       CASE
           WHEN last.kind = 'error' THEN 'failed'
           WHEN last.kind = 'interrupt' THEN 'stopped'
           WHEN ended_in_exit THEN 'died'
           WHEN last.kind = 'answer' OR end_n > last.n THEN 'completed'
           -- Old versions give no stop reason and no end row: a last word with no call open, and then quiet, is the
           -- end.
           WHEN last.kind = 'text' AND NOT call_open AND (
               followed OR (max(end_n) OVER (PARTITION BY file_id) IS NULL
                            AND last_at < sweep_now() - INTERVAL 2 MINUTES)
           ) THEN 'completed'
           WHEN resumed.n > last.n THEN 'died'
           -- Esc before any output writes nothing, and the next prompt takes this one's place in the tree.
           WHEN outputs = 0 AND lead(first.parent) OVER in_file = first.parent THEN 'stopped'
           ELSE 'open'
       END AS outcome
FROM spans
WINDOW in_file AS (PARTITION BY file_id ORDER BY turn);

-- A fork copies turns under their old ids. It cuts off one that is still running, so the liveliest copy is the true
-- one.
CREATE TABLE turns AS
SELECT session_id, turn_id, turn AS position, first.ts AS started_at, last_at,
       CASE WHEN outcome = 'died' THEN coalesce(resumed.ts, last_at) WHEN outcome <> 'open' THEN last_at END
                AS ended_at,
       outcome,
       CASE WHEN outcome <> 'failed' THEN NULL
            WHEN last.error = 'rate_limit' OR last.status = 429
                OR regexp_matches(last.said, '\b429\b|(?i)limit reached|hit your .*limit') THEN 'rate_limit'
            ELSE coalesce(nullif(last.error, 'unknown'), 'api_error') END AS error,
       in_doubt OR ended_in_exit AS in_doubt, last_tool, pending_jobs, tokens,
       cite(first.place, first.ts, first.text) AS evidence,
       cite(last.place, last.ts, coalesce(last.said, 'calls ' || last.tool, '(' || last.kind || ')')) AS end_evidence,
       CASE WHEN outcome = 'died' THEN cite(resumed.place, resumed.ts, resumed.said) END AS sequel_evidence
FROM judged
QUALIFY row_number() OVER (PARTITION BY turn_id ORDER BY last_at DESC, outcome = 'died', followed, file_last_at) = 1;
