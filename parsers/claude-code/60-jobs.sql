-- Background commands and subagents, and the turn that had each one's result.
-- only if: FROM raw_rows WHERE job IS NOT NULL OR child IS NOT NULL

-- These are meant to keep running, so nobody waits for them to end.
CREATE MACRO keeps_running(command) AS regexp_matches(command,
    '\b(npm|pnpm|yarn|bun|deno|make|just|task|mise|next|nuxt|astro|wrangler|turbo)( run| task)?( -\S+( \S+)?)*'
    || ' (dev|start|serve|server|preview|watch|storybook)\b'
    || '|\b(serve|runserver|http\.server|uvicorn|gunicorn|nodemon|ngrok|port-forward|caffeinate)\b|--watch\b'
    || '|\bvite( dev| -|\s*$)|\bflask\b.* run\b|\brails s|\bhugo server|\bcompose\b.* up\b|\bserver\.\w+\b|cmd/server\b'
    || '|\b(tail|logs|journalctl)\b.* -[a-zA-Z]*[fF]\b|while (true|:)');

-- A message to a subagent sets it to work again.
CREATE TABLE launches AS
WITH started AS (
    SELECT r.position AS n, coalesce(r.job, r.child) AS job_id, r.place, r.version, c.job_command,
           CASE WHEN r.child IS NULL THEN 'command' ELSE 'subagent' END AS kind,
           coalesce(r.brief, c.job_command, 'a command that was moved to the background') AS text
    FROM (FROM raw_rows WHERE job IS NOT NULL OR child IS NOT NULL) r
    LEFT JOIN (FROM raw_rows WHERE job_command IS NOT NULL) c ON c.file_id = r.file_id AND c.tool_id = r.tool_id
    UNION ALL
    SELECT position, recipient, place, version, NULL, 'subagent', letter FROM raw_rows
    WHERE recipient IN (SELECT child FROM raw_rows) AND tool_id IN (SELECT tool_id FROM raw_rows WHERE success)
)
SELECT j.*, s.file_id, s.ts, session_id, turn_id
FROM started j JOIN steps s USING (n) JOIN named_turns t ON t.turn = s.turn AND true_copy
QUALIFY row_number() OVER (PARTITION BY job_id ORDER BY s.ts DESC, n) = 1;

-- A notice is queued when a job ends, and then given to the model. The agent may also look at the job, or stop it.
CREATE TABLE job_news AS
WITH notices AS (
    SELECT *, unnest(regexp_extract_all(text, '(?s)<task-notification>.*?</task-notification>')) AS notice
    FROM raw_rows WHERE contains(text, '<task-notification>') AND NOT coalesce(summary, false)
),
news AS (
    SELECT file_id, position, timestamp, place, unnest(regexp_extract_all(notice, '<task-id>([^<]*)<', 1)) AS job_id,
           CASE WHEN type <> 'queue-operation' THEN 'given' ELSE subtype END AS step,
           regexp_extract(notice, '(?s)<summary>(.*?)</summary>', 1) AS gist,
           CASE WHEN regexp_matches(gist, 'previous (session|Claude Code process)') THEN 'died'
                WHEN regexp_matches(notice, '<status>(killed|stopped)<') THEN 'stopped' ELSE 'ended' END AS outcome
    FROM notices WHERE contains(notice, '<status>')
    UNION ALL
    SELECT file_id, position, timestamp, place, coalesce(target, regexp_extract(peek, '(\w+)\.output', 1)),
           CASE WHEN tool IN ('TaskStop', 'KillShell') THEN 'given'
                WHEN target IS NOT NULL AND blocks_on IS DISTINCT FROM '[false]' THEN 'wait' ELSE 'look' END, 'calls ' || tool,
           CASE WHEN tool IN ('TaskStop', 'KillShell') THEN 'stopped' END
    FROM raw_rows WHERE target IS NOT NULL OR peek IS NOT NULL
    UNION ALL
    SELECT file_id, position, timestamp, place, unfinished_job, 'in vain', NULL, NULL FROM raw_rows WHERE unfinished_job IS NOT NULL
)
SELECT job_id,
       arg_max({outcome: outcome, n: position, ts: ts, evidence: cite(place, ts, gist)}, (step = 'enqueue', position))
           FILTER (step IN ('enqueue', 'given')) AS ending,
       arg_max({n: position, file_id: file_id}, position) FILTER (step = 'given') AS given,
       arg_max({n: position, file_id: file_id}, position) FILTER (step IN ('look', 'wait')) AS look,
       arg_max(step, position) FILTER (step IN ('wait', 'in vain')) = 'wait' AS waited,
       bool_or(outcome = 'stopped') AS stopped
FROM (SELECT *, from_iso(timestamp) AS ts FROM news) JOIN (SELECT job_id, ts AS launched_at FROM launches) USING (job_id)
WHERE by_now(ts) AND ts >= launched_at - INTERVAL 100 MILLISECONDS GROUP BY ALL;

CREATE TABLE jobs AS
WITH shown AS (
    SELECT l.*, ending, stopped,
           CASE WHEN given.n >= ending.n THEN given
                -- A call that waits for the job is written before the job ends.
                WHEN ending IS NULL THEN CASE WHEN waited THEN look END
                WHEN look IS NOT NULL AND NOT EXISTS (
                    FROM steps s WHERE s.file_id = look.file_id AND s.kind = 'answer' AND s.n BETWEEN look.n AND ending.n)
                    THEN look
                -- Before 2.1.200, a notice that a running turn took left no row.
                WHEN try_cast(string_split(version, '.') AS INTEGER[]) < [2, 1, 200]
                    THEN {n: ending.n, file_id: l.file_id} END AS shown_at
    FROM launches l LEFT JOIN job_news USING (job_id)
    WHERE ending.outcome = 'ended' OR NOT coalesce(keeps_running(job_command), false)
),
outputs AS (
    SELECT file_id, n, turn FROM steps
    WHERE kind IN ('call', 'answer', 'text', 'output', 'error') AND file_id IN (SELECT shown_at.file_id FROM shown)
)
SELECT s.session_id, s.turn_id, job_id, s.kind, s.text, s.ts AS started_at, c.last_at, ending.ts AS ended_at,
       CASE WHEN stopped THEN 'stopped' ELSE ending.outcome END AS outcome, t.turn_id AS taken_in,
       cite(s.place, s.ts, s.text) AS evidence,
       coalesce(ending.evidence, cite(c.place, c.last_at, 'the last row of the subagent')) AS end_evidence
FROM shown s ASOF LEFT JOIN outputs o ON o.file_id = shown_at.file_id AND o.n >= shown_at.n
LEFT JOIN named_turns t ON t.turn = o.turn
LEFT JOIN (SELECT name, max(last_at) AS last_at, any_value(place) AS place FROM child_files GROUP BY ALL) c
    ON c.name = 'agent-' || job_id;
