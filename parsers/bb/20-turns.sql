-- A thread is an agent with one session. bb's events are its transcript.

CREATE TABLE tokens_used AS
SELECT thread_id, turn_id, sum(try_cast(try(data::JSON ->> '$.tokenUsage.last.totalTokens') AS BIGINT))::BIGINT
           AS tokens
FROM (FROM raw_usage WHERE epoch_ms_in_view(created_at)) SEMI JOIN work_done USING (thread_id, turn_id) GROUP BY ALL;

CREATE TABLE interruptions AS
SELECT thread_id, sequence, ts, data ->> 'reason' AS reason, cite_event(e) AS evidence
FROM events e WHERE type = 'system/thread/interrupted';

-- A sub-agent's turns run inside their parent's.
CREATE TABLE spans AS
SELECT thread_id, turn_id, min(sequence) AS first_sequence, min(ts) AS started_at, max(ts) AS last_event_at,
       max(ts) FILTER (type = 'turn/completed') AS completed_at,
       max(sequence) FILTER (type = 'turn/completed') AS completed_sequence,
       arg_max(CASE WHEN type = 'turn/completed' THEN data ->> 'status' END, sequence) AS status,
       arg_max(CASE WHEN type = 'provider/error' THEN data ->> '$.errorInfo.category' END, sequence) AS category,
       arg_max(CASE WHEN type = 'provider/error' THEN data ->> '$.errorInfo.httpStatusCode' END, sequence) AS http_status,
       arg_min(rowid, sequence) AS first_event,
       arg_max(rowid, sequence) AS last_event,
       arg_max(rowid, sequence) FILTER (type = 'provider/error') AS error_event,
       lead(first_sequence) OVER (PARTITION BY thread_id ORDER BY first_sequence) AS next_sequence
FROM events e WHERE turn_id IS NOT NULL
GROUP BY thread_id, turn_id
HAVING count(*) FILTER (type = 'turn/started' AND parent_tool_call_id IS NOT NULL) = 0
   AND count(*) FILTER (type IN ('turn/started', 'turn/input/accepted')) > 0;

-- The reason for an interruption is an event of the thread, just before or just after the turn's end.
CREATE TABLE endings AS
SELECT s.*, w.last_at AS worked_at, w.steps, w.last_item, w.tools, i.reason, i.ts AS interrupted_at, t.closed_at,
       w.last_sequence, CASE WHEN w.last_at > s.last_event_at THEN w.file END AS work_file
FROM spans s LEFT JOIN work_done w USING (thread_id, turn_id) LEFT JOIN threads t USING (thread_id)
LEFT JOIN interruptions i ON i.thread_id = s.thread_id AND i.sequence > s.first_sequence
    AND i.sequence < coalesce(s.next_sequence, 9e18) AND coalesce(s.status, 'interrupted') = 'interrupted'
QUALIFY row_number() OVER (PARTITION BY s.thread_id, turn_id ORDER BY i.sequence) = 1;

CREATE TABLE turns AS
SELECT thread_id AS session_id, turn_id, first_sequence AS position, started_at,
       CASE WHEN e.status = 'completed' AND next_sequence IS NULL AND worked_at > completed_at + INTERVAL 5 SECONDS
                 AND worked_at > sweep_now() - INTERVAL 2 MINUTES THEN 'open'  -- some providers work on past the end
            WHEN e.status = 'failed' THEN 'failed'
            WHEN reason = 'manual-stop' THEN 'stopped'
            WHEN reason IS NOT NULL THEN 'died'
            WHEN e.status = 'interrupted' THEN 'stopped'  -- as when a person denies an approval
            WHEN e.status IS NOT NULL THEN 'completed'
            WHEN closed_at IS NOT NULL THEN 'stopped'
            ELSE 'open' END AS outcome,
       CASE WHEN outcome <> 'open' THEN coalesce(completed_at, interrupted_at, closed_at) END AS ended_at,
       greatest(last_event_at, worked_at) AS last_at,
       -- Some providers report a limit as a broken stream, with its status.
       CASE WHEN outcome <> 'failed' THEN NULL
            WHEN category = 'rate-limit' OR (http_status = '429' AND category IS DISTINCT FROM 'billing') THEN 'rate_limit'
            WHEN http_status = '529' THEN 'overloaded'
            ELSE coalesce(category, 'provider error') END AS error,
       -- Some providers answer and never end the turn, so a later turn does not prove that this one died.
       outcome = 'open' OR coalesce(reason NOT IN ('manual-stop', 'host-daemon-restarted', 'provider-turn-idle'), false)
           AS in_doubt,
       last_item AS last_tool, coalesce(tools, []) AS tools, coalesce(steps, 0) AS steps, tokens, first.evidence,
       CASE WHEN outcome = 'failed' OR work_file IS NULL THEN last.evidence
            ELSE cite({file: work_file, locator: 'events of ' || thread_id || ', sequence ' || last_sequence}, worked_at,
                      last_item) END AS end_evidence
FROM endings e LEFT JOIN tokens_used USING (thread_id, turn_id)
JOIN citations first ON first.event = first_event
JOIN citations last ON last.event = coalesce(CASE WHEN e.status = 'failed' THEN error_event END, last_event);

CREATE TABLE restarts AS
SELECT thread_id AS agent, ts AS earliest, ts AS latest, epoch_ms(ts) AS position, evidence,
       CASE reason WHEN 'manual-stop' THEN 'stop' WHEN 'provider-turn-idle' THEN 'watchdog' ELSE 'daemon' END AS cause
FROM interruptions WHERE reason IN ('manual-stop', 'host-daemon-restarted', 'provider-turn-idle');

CREATE TABLE sessions AS
SELECT thread_id AS session_id, thread_id AS agent, least(t.created_at, first_at) AS started_at,
       coalesce(newest_at, t.created_at) AS last_at,
       cite(t.place, t.created_at, coalesce(title, title_fallback)) AS evidence
FROM threads t
LEFT JOIN (SELECT thread_id, min(ts) AS first_at, max(ts) AS newest_at FROM events GROUP BY ALL) USING (thread_id);

CREATE TABLE waits AS
WITH asked AS (SELECT *, CASE WHEN json_valid(payload) THEN payload END::JSON AS asks FROM raw_interactions)
SELECT thread_id AS agent, id AS ref, coalesce(asks ->> 'kind', 'question') AS kind,
       from_epoch_ms(i.created_at) AS since,
       coalesce(nullif(concat_ws(': ', asks ->> 'reason', asks ->> '$.subject.command'), ''), left(payload, 400))
           AS text,
       least(CASE WHEN i.status NOT IN ('pending', 'resolving')
                      THEN from_epoch_ms(coalesce(resolved_at, updated_at, i.created_at))
                  WHEN i.gone_at IS NOT NULL THEN least(i.gone_at, sweep_now()) END, t.closed_at) AS ended_at,
       cite(i.place, since, payload) AS evidence
FROM asked i LEFT JOIN threads t USING (thread_id);
