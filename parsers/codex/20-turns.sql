-- One row for each turn, and the text that it took in.

CREATE TABLE spans AS
SELECT file_id, turn, any_value(session_id) AS session_id,
       arg_min({kind: kind, turn_id: turn_id, ts: ts, started_at: started_at, created_at: created_at, place: place}, n)
           AS first,
       arg_min({place: place, text: left(text, 400)}, n) FILTER (kind IN ('prompt', 'echo')) AS prompt,
       arg_max({kind: kind, ts: ts, place: place, said: said, tool: tool}, n)
           FILTER (kind IN ('start', 'prompt', 'text', 'call', 'result')) AS last,
       arg_max({kind: kind, ts: ts, place: place, answer: answer, error: error, error_kind: error_kind,
                ordinal: ordinal}, n)
           FILTER (kind IN ('end', 'abort')) AS ending,
       -- Rows that open the next turn of an unmarked file come before its prompt, and are no sign of life in this one.
       max(ts) FILTER (kind NOT IN ('context', 'echo')) AS last_ts,
       max(written_before) AS written_before,
       count(*) FILTER (kind = 'prompt') AS prompts,
       count(*) FILTER (kind IN ('text', 'call')) AS outputs,
       arg_max(tool, n) FILTER (kind = 'call') AS last_tool,
       sum(tokens) AS tokens,
       bool_or(kind = 'unreadable') AS unreadable
FROM steps WHERE turn IS NOT NULL GROUP BY file_id, turn;

CREATE TABLE judged AS
SELECT *,
       coalesce(first.turn_id, session_id || ':' || first.place.locator) AS turn_id,
       -- An old fork writes its parent's turns again, stamped with the time of the fork.
       coalesce(first.started_at < first.created_at - INTERVAL 1 SECOND
                AND first.ts > first.started_at + INTERVAL 1 SECOND, false) AS copied,
       CASE WHEN copied THEN first.started_at ELSE coalesce(first.ts, first.started_at, first.created_at) END
                AS started_at,
       CASE WHEN copied THEN started_at ELSE coalesce(last_ts, written_before, started_at) END AS last_at,
       -- Before errors were recorded, a failed turn ended with a prompt and no answer.
       ending.kind = 'end' AND ending.answer IS NULL AND ending.error IS NULL AND prompt IS NOT NULL
           AND (ending.ordinal IS NULL OR outputs = 0) AS unanswered,
       CASE
           WHEN ending.kind = 'abort' THEN 'stopped'
           WHEN ending.error IS NOT NULL OR ending.error_kind IS NOT NULL OR unanswered THEN 'failed'
           WHEN ending.kind = 'end' THEN 'completed'
           WHEN first.kind = 'prompt' AND last.kind = 'text' AND (
               lead(turn) OVER (PARTITION BY file_id ORDER BY turn) IS NOT NULL
                   OR last_at < sweep_now() - INTERVAL 2 MINUTES
           ) THEN 'completed'
           ELSE 'open'
       END AS outcome
FROM spans
QUALIFY row_number() OVER (PARTITION BY turn_id ORDER BY copied, ending IS NULL, last_ts DESC, file_id) = 1;

CREATE TABLE turns AS
SELECT session_id, turn_id, turn AS position, started_at, last_at,
       CASE WHEN outcome <> 'open' THEN last_at END AS ended_at, outcome,
       CASE WHEN outcome <> 'failed' THEN NULL
            WHEN regexp_matches(concat(ending.error_kind, ' ', ending.error), '(?i)usage.limit|rate.limit|\b429\b')
                THEN 'rate_limit'
            ELSE coalesce(nullif(nullif(regexp_extract(ending.error_kind, '[a-z_]+'), 'other'), ''), 'api_error') END
                AS error,
       -- A model may also do its work and then say nothing.
       unreadable OR coalesce(unanswered AND (outputs > 0 OR ending.ordinal IS NOT NULL), false) AS in_doubt,
       last_tool, tokens,
       cite(coalesce(prompt.place, first.place), started_at, coalesce(prompt.text, 'turn ' || turn_id)) AS evidence,
       CASE WHEN ending IS NULL THEN cite(last.place, last_at,
                                          coalesce(last.said, 'calls ' || last.tool, '(' || last.kind || ')'))
            ELSE cite(ending.place, last_at,
                      coalesce(ending.error, ending.answer, 'the turn ended with no answer')) END AS end_evidence
FROM judged;

-- A prompt is written twice, as a model input and as an event. The event counts, in the versions that write one.
CREATE TABLE intakes AS
SELECT j.session_id, j.turn_id,
       j.turn_id || ':' || row_number() OVER (PARTITION BY j.turn_id ORDER BY s.n) AS intake_id,
       CASE WHEN j.copied THEN j.started_at ELSE coalesce(s.ts, j.started_at) END AS taken_at,
       CASE WHEN s.kind = 'result' THEN 'tool' ELSE 'prompt' END AS via,
       c.tool, coalesce(s.result, s.text) AS text, cite(s.place, taken_at, coalesce(s.result, s.text)) AS evidence
FROM steps s JOIN judged j USING (file_id, turn)
LEFT JOIN (SELECT file_id, call_id, any_value(tool) AS tool FROM steps WHERE kind = 'call'
           GROUP BY ALL) c USING (file_id, call_id)
WHERE s.kind = 'prompt' OR (s.kind = 'echo' AND j.prompts = 0) OR (s.kind = 'result' AND s.result IS NOT NULL);

-- Output that belongs to no turn, in a file read from its start, means that the format has moved.
CREATE TABLE problems AS
SELECT any_value(place.file) || ': holds ' || count(*)
           || ' rows and no turn that sweeper understands; the codex parser needs mending' AS problem
FROM steps GROUP BY file_id
HAVING min(line) = 1 AND count(*) >= 20 AND count(turn) = 0;
