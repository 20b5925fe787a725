-- One row for each session and each turn, and the text that it took in.

CREATE TABLE taken_in AS
SELECT n, turn, kind FROM steps JOIN spans USING (file_id, turn)
WHERE kind IN ('prompt', 'hook') OR (kind = 'echo' AND prompts = 0) OR (kind = 'result' AND has_result)
   OR (kind = 'context' AND from_user);

CREATE TABLE quoted AS
SELECT n, file_id, place, ts, turn_id, ordinal, answer, error, error_kind, reason, tool, call_id, said, result,
       from_iso(created) AS created_at, from_epoch(started_at) AS started_at, thread,
       coalesce(cwd, nullif(regexp_extract(user_text, '(?s)^<environment_context>.*?<cwd>(.*?)</cwd>', 1), '')) AS cwd,
       coalesce(message, item_text,
                regexp_replace(user_text, '(?s)^<hook_prompt [^>]*>(.*)</hook_prompt>\s*$', '\1')) AS text
FROM timed SEMI JOIN (
    SELECT n FROM taken_in
    UNION ALL SELECT unnest([first_n, prompt_n, coalesce(end_n, last_n)]) FROM spans
    UNION ALL SELECT unnest([first_n, last_n, cwd_n]) FROM file_spans
) USING (n);

CREATE TABLE session_files AS
SELECT f.*, c.cwd, s.place,
       coalesce(l.thread, regexp_replace(parse_filename(s.place.file), '\.jsonl.*$', '')) AS session_id
FROM file_spans f JOIN quoted s ON s.n = f.first_n JOIN quoted l ON l.n = f.last_n LEFT JOIN quoted c ON c.n = f.cwd_n;

CREATE TABLE sessions AS
-- An unreadable line has no time. It was written before the next line that has one.
WITH bounds AS (
    SELECT file_id, cwd, coalesce(arg_min(ts, n), f.written_before, last_at + INTERVAL 1 DAY, sweep_now()) AS by_then
    FROM steps JOIN session_files f USING (file_id) WHERE n >= unreadable_n
    GROUP BY file_id, cwd, f.written_before, last_at
)
SELECT session_id, arg_min(f.cwd, first_n) AS working_dir, arg_max(version, last_n) AS version,
       max(nullif(forked_from, session_id)) AS continues, min(f.started_at) AS started_at, max(f.last_at) AS last_at,
       (SELECT max(from_iso(timestamp)) FROM raw_rows WHERE NOT is_live()) AS goes_on_until,
       -- A file that has lost its header may have been any agent's.
       greatest(max(by_then), (SELECT max(by_then) FROM bounds WHERE cwd IS NULL)) AS unreadable_at,
       cite(arg_min(place, first_n), min(f.started_at), 'thread ' || session_id) AS evidence
FROM session_files f LEFT JOIN bounds USING (file_id)
GROUP BY session_id HAVING sum(in_turns) > 0 OR bool_or(bounds.cwd IS NOT NULL AND f.started_at IS NOT NULL);

CREATE TABLE judged AS
SELECT s.*, session_id, ending.error, ending.error_kind, ending.ordinal,
       coalesce(first.turn_id, session_id || ':' || first.place.locator) AS id,
       -- An old fork writes its parent's turns again, stamped with the time of the fork.
       coalesce(first.started_at < first.created_at - INTERVAL 1 SECOND
                AND first.ts > first.started_at + INTERVAL 1 SECOND, false) AS copied,
       CASE WHEN copied THEN first.started_at ELSE coalesce(first.ts, first.started_at, first.created_at) END
                AS began_at,
       CASE WHEN copied THEN began_at ELSE coalesce(last_ts, written_before, began_at) END AS last_at,
       -- Before errors were recorded, a failed turn ended with a prompt and no answer.
       end_kind = 'end' AND ending.answer IS NULL AND ending.error IS NULL AND prompt_n IS NOT NULL AND NOT answered
           AND (ending.ordinal IS NULL OR outputs = 0) AS unanswered,
       CASE WHEN end_kind = 'abort' AND ending.reason NOT IN ('interrupted', 'replaced', 'review_ended')
            THEN ending.reason END AS unknown_reason,
       CASE
           WHEN unknown_reason IS NOT NULL THEN 'failed'
           WHEN end_kind = 'abort' THEN 'stopped'
           WHEN ending.error IS NOT NULL OR ending.error_kind IS NOT NULL OR unanswered THEN 'failed'
           WHEN end_kind = 'end' OR answered THEN 'completed'
           WHEN first_kind = 'prompt' AND last_kind = 'text' AND (
               lead(turn) OVER (PARTITION BY s.file_id ORDER BY turn) IS NOT NULL
                   OR last_at < sweep_now() - INTERVAL 2 MINUTES
           ) THEN 'completed'
           ELSE 'open'
       END AS outcome,
       -- It would count as lost, but may have ended: it gave an answer before it took more text in, or its last row is
       -- an event that no parser knows, or a text that is not marked as an answer or as a remark.
       outcome IN ('open', 'failed') AND (
           unknown_reason IS NOT NULL OR answer_n BETWEEN prompt_n AND last_prompt_n
           OR (end_n IS NULL AND unclear_n >= last_n)
       ) AS may_have_ended
FROM spans s JOIN (SELECT file_id, session_id FROM session_files) USING (file_id)
JOIN quoted first ON first.n = first_n LEFT JOIN quoted ending ON ending.n = end_n
QUALIFY row_number() OVER (PARTITION BY id ORDER BY copied, end_n IS NULL, last_ts DESC, s.file_id) = 1;

CREATE TABLE turns AS
SELECT session_id, id AS turn_id, turn AS position, began_at AS started_at, last_at,
       CASE WHEN outcome <> 'open' THEN last_at END AS ended_at, outcome,
       CASE WHEN outcome <> 'failed' THEN NULL
            WHEN unknown_reason IS NOT NULL THEN unknown_reason
            WHEN regexp_matches(concat(j.error_kind, ' ', j.error), '(?i)usage.limit|rate.limit|\b429\b')
                THEN 'rate_limit'
            ELSE coalesce(nullif(nullif(regexp_extract(j.error_kind, '[a-z_]+'), 'other'), ''), 'api_error') END
                AS error,
       -- A model may also do its work and then say nothing.
       unreadable OR coalesce(may_have_ended OR (unanswered AND (outputs > 0 OR j.ordinal IS NOT NULL)), false) AS in_doubt,
       last_tool, coalesce(tools, []) AS tools, tokens,
       cite(first.place, began_at, coalesce(CASE WHEN prompt_n IS NOT NULL THEN first.text END, 'turn ' || id))
           AS evidence,
       cite(last.place, last_at,
            CASE WHEN end_n IS NULL THEN coalesce(last.said, 'calls ' || last.tool, '(' || last_kind || ')')
                 ELSE coalesce(j.error, last.answer, unknown_reason, CASE WHEN answered THEN 'the turn ended' END,
                               'the turn ended with no answer') END) AS end_evidence
FROM judged j
JOIN quoted first ON first.n = coalesce(prompt_n, first_n) LEFT JOIN quoted last ON last.n = coalesce(end_n, last_n);

-- A prompt is written twice, as a model input and as an event. The event counts, in the versions that write one.
CREATE TABLE intakes AS
SELECT j.session_id, j.id AS turn_id, j.id || CASE kind WHEN 'context' THEN ':context:' ELSE ':' END || number AS intake_id,
       CASE WHEN j.copied THEN j.began_at ELSE coalesce(q.ts, j.began_at) END AS taken_at,
       CASE WHEN kind = 'result' THEN 'tool' ELSE 'prompt' END AS via,
       CASE WHEN kind IN ('context', 'hook') THEN 'cli'
            WHEN regexp_matches(q.text, '^Automation: .*\nAutomation ID: ') THEN 'timer'
            WHEN kind <> 'result' THEN 'user' END AS author,
       -- The CLI's own text, such as a child's report, may quote work, and that is no delivery.
       c.tool, CASE WHEN kind <> 'context' THEN coalesce(q.result, q.text) END AS text,
       cite(q.place, taken_at, coalesce(q.result, q.text)) AS evidence
FROM (SELECT *, row_number() OVER (PARTITION BY turn, kind = 'context' ORDER BY n) AS number FROM taken_in)
JOIN judged j USING (turn) JOIN quoted q USING (n)
LEFT JOIN (
    SELECT file_id, call_id, any_value(tool) AS tool
    FROM (FROM timed WHERE type <> 'event_msg' AND what LIKE '%_call') SEMI JOIN quoted USING (file_id, call_id)
    GROUP BY ALL
) c ON c.file_id = q.file_id AND c.call_id = q.call_id;

-- A child that was archived may be given more work. A file with no header casts doubt on sessions out of view.
CREATE VIEW late_evidence AS
SELECT NULL FROM timed WHERE is_late(seen_at, ts)
UNION ALL
SELECT NULL FROM raw_rows SEMI JOIN (FROM session_files WHERE cwd IS NULL AND unreadable_n IS NOT NULL) USING (file_id)
WHERE view_start() IS NOT NULL AND bad AND coalesce(seen_at, read_at) > archived_at()
UNION ALL
SELECT NULL FROM raw_rows
WHERE view_start() IS NOT NULL AND parent IS NOT NULL AND "inner" IN ('task_started', 'turn_started') GROUP BY thread
HAVING is_late(max(seen_at), max(from_iso(timestamp)) FILTER (seen_at <= archived_at()));

-- An unreadable line is dated by its neighbours, which a window may leave out.
CREATE TABLE whole_files AS SELECT place.file FROM session_files WHERE unreadable_n IS NOT NULL;

-- Output that belongs to no turn, in a file read from its start, means that the format has moved.
CREATE TABLE problems AS
SELECT place.file || ': holds ' || row_count
           || ' rows and no turn that sweeper understands; the codex parser needs mending' AS problem
FROM session_files WHERE first_line = 1 AND row_count >= 20 AND in_turns = 0;
