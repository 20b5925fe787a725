-- The text that each turn took in, and the rows that turns and sessions cite.

-- Text is queued before a turn takes it. Most comes out again unchanged.
CREATE TABLE unmatched AS
SELECT q.n, q.file_id, q.turn, q.author FROM steps q
LEFT JOIN (SELECT file_id, text_key, max(n) AS n FROM steps WHERE kind IN ('prompt', 'absorbed') GROUP BY ALL) t
    USING (file_id, text_key)
WHERE q.kind = 'enqueue' AND NOT coalesce(t.n > q.n, false);

-- Each message on lines of its own.
CREATE MACRO set_apart(text) AS regexp_replace(
    text, '(?s)(<(?:teammate|cross-session)-message (?:[^>"]|"[^"]*")*>)\n?(.*?)\n?(</(?:teammate|cross-session)-message>)',
    e'\\1\n\\2\n\\3', 'g');

-- A slash command is given as it was typed.
CREATE MACRO as_typed(text) AS CASE WHEN text LIKE '<command-%' THEN
    trim(regexp_extract(text, '<command-name>(.*?)</command-name>', 1) || ' '
         || regexp_extract(text, '(?s)<command-args>(.*)</command-args>', 1))
    WHEN is_mail(text) THEN set_apart(text)
    ELSE unpasted(text) END;

CREATE TABLE quoted AS
SELECT n, file_id, line, place, ts, uuid, cwd, as_typed(text) AS text, said, tool, error, status, result,
       CASE WHEN result IS NOT NULL THEN tool_id END AS tool_id
FROM unwrapped SEMI JOIN (
    SELECT n FROM steps WHERE kind IN ('prompt', 'absorbed', 'trigger', 'aside', 'context') OR has_result
    UNION ALL SELECT n FROM unmatched
    UNION ALL SELECT unnest([turn, last_n, resumed_n]) FROM judged
    UNION ALL SELECT unnest([first_n, last_n]) FROM file_spans
) USING (n);

CREATE TABLE session_files AS
SELECT f.*, l.cwd, s.place,
       stem(s.place.file) AS session_id  -- a fork's rows may name the old one
FROM file_spans f JOIN quoted s ON s.n = f.first_n JOIN quoted l ON l.n = f.last_n;

CREATE TABLE named_turns AS
SELECT j.*, session_id, coalesce(q.uuid, session_id || ':' || q.place.locator) AS turn_id
FROM judged j JOIN quoted q ON q.n = j.turn JOIN session_files f ON f.file_id = j.file_id;

-- A session continues the one whose rows it copies, or on whose row its own first row hangs.
CREATE TABLE forks AS
WITH links AS (
    SELECT own.file_id, own.n, other.file_id AS elder, o.rank
    FROM copies own JOIN seniority s USING (file_id)
    JOIN copies other USING (id) JOIN seniority o ON o.file_id = other.file_id
    WHERE o.rank < s.rank
    UNION ALL
    SELECT f.file_id, 0, other.file_id, 0
    FROM (SELECT file_id, arg_min_null(parent, n) AS parent FROM steps WHERE id IS NOT NULL GROUP BY file_id) f
    JOIN steps other ON other.id = f.parent ANTI JOIN copies c ON c.id = f.parent AND c.file_id = f.file_id
)
SELECT l.file_id, first(e.session_id ORDER BY n DESC, rank) AS continues
FROM links l JOIN session_files f USING (file_id) JOIN session_files e ON e.file_id = elder
WHERE e.session_id <> f.session_id GROUP BY l.file_id;

CREATE TABLE sessions AS
-- An unreadable line has no time. It was written before the next line that has one.
WITH bounds AS (
    SELECT file_id, cwd, parse_dirpath(f.place.file) AS folder,
           coalesce(arg_min(ts, n), f.written_before, last_at + INTERVAL 1 DAY, sweep_now()) AS by_then
    FROM steps JOIN session_files f USING (file_id) WHERE n >= unreadable_n
    GROUP BY file_id, cwd, folder, f.written_before, last_at
),
-- A file that has lost every row may have been any agent's in its folder.
nameless AS (SELECT folder, max(by_then) AS by_then FROM bounds WHERE cwd IS NULL GROUP BY folder)
SELECT session_id, arg_min(f.cwd, first_n) AS working_dir, arg_max(version, last_n) AS version,
       max(continues) AS continues, min(f.started_at) AS started_at, max(f.last_at) AS last_at,
       (SELECT max(from_iso(timestamp)) FROM raw_rows WHERE NOT is_live()) AS goes_on_until,
       max(greatest(b.by_then, nameless.by_then)) AS unreadable_at,
       cite(arg_min(place, first_n), min(f.started_at), 'session ' || session_id) AS evidence,
       -- Later files fill these in.
       NULL::TIMESTAMP AS exited_at, NULL::VARCHAR AS agent, NULL::VARCHAR AS role, NULL::VARCHAR AS runs_in
FROM session_files f LEFT JOIN bounds b USING (file_id) LEFT JOIN forks USING (file_id)
LEFT JOIN nameless ON nameless.folder = parse_dirpath(place.file)
GROUP BY session_id HAVING sum(in_turns) > 0 OR bool_or(b.cwd IS NOT NULL AND f.started_at IS NOT NULL);

CREATE TABLE turns AS
SELECT session_id, turn_id, turn AS position, first.ts AS started_at, last_at,
       CASE WHEN outcome = 'died' THEN greatest(resumed.ts, last_at) WHEN outcome <> 'open' THEN last_at END
                AS ended_at,
       outcome,
       CASE WHEN outcome <> 'failed' THEN NULL
            WHEN last.error = 'rate_limit' OR last.status = 429
                OR regexp_matches(last.said, '\b429\b|(?i)limit reached|hit your .*limit') THEN 'rate_limit'
            ELSE coalesce(nullif(last.error, 'unknown'), 'api_error') END AS error,
       unreadable OR coalesce(may_have_ended, false) AS in_doubt,
       last_tool, coalesce(tools, []) AS tools, pending_jobs, tokens,
       -- Some tools end a turn by design.
       outcome = 'completed' AND last_kind = 'result' AND NOT regexp_matches(
           last_tool, '(ExitPlanMode|ScheduleWakeup|StructuredOutput|SendMessage|Monitor)$') AS unanswered,
       cite(first.place, first.ts, first.text) AS evidence,
       cite(last.place, last.ts, coalesce(last.said, 'calls ' || last.tool, '(' || last_kind || ')')) AS end_evidence,
       CASE WHEN outcome = 'died' THEN cite(resumed.place, resumed.ts, coalesce(resumed.said, 'the CLI shut down')) END AS sequel_evidence
FROM (FROM named_turns WHERE true_copy) t
LEFT JOIN quoted resumed ON resumed.n = t.resumed_n
LEFT JOIN quoted last ON last.n = t.last_n
JOIN quoted first ON first.n = t.turn;

-- A turn that waits for a subagent writes nothing, and lives for as long as that does.
UPDATE turns SET last_at = waiting.last_at
FROM (
    SELECT turn_id, max(c.last_at) AS last_at
    FROM child_files c ASOF JOIN turns t ON t.session_id = c.parent_session AND t.started_at <= c.started_at
    WHERE outcome = 'open' AND last_tool IN ('Task', 'Agent') AND c.last_at > t.last_at AND NOT teammate GROUP BY ALL
) waiting WHERE waiting.turn_id = turns.turn_id;

-- Some text is merged with its neighbours on the way out of the queue. Old versions record a prompt taken mid-turn only
-- by removing it from the queue. popAll puts it back in the composer.
CREATE TABLE left_in_queue AS
WITH taken AS (FROM quoted SEMI JOIN (FROM steps WHERE kind IN ('prompt', 'absorbed', 'trigger')) USING (n))
SELECT q.*, u.turn, u.author FROM unmatched u JOIN quoted q USING (n)
WHERE NOT regexp_matches(text, '^(<task-notification>|\{"task_id")')
  AND NOT EXISTS (FROM taken t WHERE t.file_id = q.file_id AND t.n > q.n AND contains(t.text, q.text));

-- A prompt shows that the queue has lost a text only if it was given later. One that was given earlier may be written
-- later: it was ahead in the queue, or just slow to reach the file.
CREATE TABLE queue_ends AS
WITH near AS (FROM steps SEMI JOIN left_in_queue USING (file_id)),
events AS (
    SELECT e.file_id, e.n, e.kind, e.ts, e.turn, coalesce(asked.ts, e.ts) AS given_at
    FROM (FROM near WHERE kind IN ('remove', 'popAll', 'resumed', 'prompt')) e
    ASOF LEFT JOIN (FROM near WHERE kind = 'enqueue') asked
        ON asked.file_id = e.file_id AND asked.text_key = e.text_key AND asked.n < e.n
),
ends AS (
    SELECT q.n, min(e.n) FILTER (e.kind <> 'prompt' OR e.given_at > q.ts) AS end_n,
           max(e.turn) FILTER (e.kind = 'prompt' AND e.given_at <= q.ts) AS behind
    FROM left_in_queue q JOIN events e ON e.file_id = q.file_id AND e.n > q.n GROUP BY q.n
)
SELECT q.* REPLACE (coalesce(behind, q.turn) AS turn), e.kind AS ended_by, e.ts AS removed_at, e.turn AS removed_in
FROM left_in_queue q LEFT JOIN ends USING (n) LEFT JOIN events e ON e.n = end_n;

CREATE TABLE fetched AS
SELECT r.n, c.tool
FROM (SELECT n, file_id, unnest(string_split(tool_id, e'\n')) AS call_id FROM quoted WHERE result IS NOT NULL) r
JOIN (
    SELECT file_id, unnest(string_split(tool_id, e'\n')) AS call_id, unnest(string_split(tool, e'\n')) AS tool
    FROM raw_rows WHERE type = 'assistant' AND tool IS NOT NULL
) c USING (file_id, call_id);

-- One delivery is one uuid, however many forks hold it.
CREATE TABLE taken_in AS
WITH every_copy AS (
    SELECT n, file_id, turn, ts, 'prompt' AS via, NULL AS tool, NULL AS queue_id, id, author,
           -- A summary or a child's report may quote work, and that is no delivery.
           author = 'cli' AND kind <> 'prompt' AS may_quote
    FROM steps WHERE kind IN ('prompt', 'absorbed', 'trigger', 'aside', 'context')
    UNION ALL
    SELECT n, file_id, CASE WHEN ended_by = 'remove' THEN removed_in ELSE turn END,
           CASE WHEN ended_by = 'remove' THEN removed_at ELSE ts END,
           CASE WHEN ended_by = 'remove' THEN 'prompt' ELSE 'queue' END, NULL,
           'queued:' || ts || ':' || md5(parse_dirpath(place.file) || text) AS queue_id, key_of(queue_id), author, false
    FROM queue_ends WHERE ended_by IS DISTINCT FROM 'popAll'
    UNION ALL
    SELECT n, file_id, turn, ts, 'tool', f.tool, NULL, id, NULL, false FROM fetched f JOIN steps USING (n)
)
SELECT c.*, turn_id FROM every_copy c LEFT JOIN named_turns t USING (turn)
QUALIFY row_number() OVER (PARTITION BY coalesce(c.id, n) ORDER BY true_copy DESC, via = 'tool', n) = 1;

CREATE TABLE intakes AS
SELECT coalesce(queue_id, uuid, session_id || ':' || line) AS intake_id, session_id, turn_id, i.ts AS taken_at, via,
       i.tool, author, CASE WHEN via = 'tool' THEN result WHEN NOT may_quote THEN q.text END AS text,
       cite(q.place, i.ts, CASE via WHEN 'tool' THEN result ELSE q.text END) AS evidence
FROM taken_in i JOIN quoted q USING (n) JOIN session_files f ON f.file_id = i.file_id;

-- Rows of the right types that make no turn at all mean that the format has moved.
CREATE TABLE problems AS
SELECT place.file || ': holds ' || row_count
           || ' rows and no turn that sweeper understands; the claude-code parser needs mending' AS problem
FROM session_files WHERE outputs >= 20 AND inputs = 0;

-- A job that was archived may yet end, or be set to work again. A nameless file casts doubt on sessions out of view.
CREATE VIEW late_evidence AS
WITH mentions AS (
    SELECT coalesce(job, child, recipient) AS job_id, seen_at, from_iso(timestamp) AS launched_at, recipient IS NULL AS is_job
    FROM raw_rows WHERE view_start() IS NOT NULL AND job_id IS NOT NULL
    UNION ALL
    SELECT unnest(regexp_extract_all(text, '<task-id>([^<]*)<', 1)), seen_at, NULL, false FROM raw_rows
    WHERE seen_at > archived_at() AND text LIKE '<task-notification>%<status>%'
)
SELECT NULL FROM raw_rows WHERE is_late(seen_at, from_iso(timestamp))
UNION ALL
SELECT NULL FROM raw_rows SEMI JOIN (FROM session_files WHERE cwd IS NULL AND unreadable_n IS NOT NULL) USING (file_id)
WHERE view_start() IS NOT NULL AND bad AND coalesce(seen_at, read_at) > archived_at()
UNION ALL
SELECT NULL FROM mentions GROUP BY job_id
HAVING bool_or(is_job) AND is_late(max(seen_at), max(launched_at) FILTER (seen_at <= archived_at()));

-- An unreadable line is dated by its neighbours, which a window may leave out.
CREATE TABLE whole_files AS SELECT place.file FROM session_files WHERE unreadable_n IS NOT NULL;

CREATE TABLE exits (session_id VARCHAR, exited_at TIMESTAMP, cleared BOOLEAN);

CREATE TABLE signs_of_mail AS
SELECT 1 FROM raw_teams_history WHERE NOT starts_with(name, 'tasks/')
UNION SELECT 1 FROM raw_rows WHERE team IS NOT NULL OR is_mail(text);
