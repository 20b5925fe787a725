-- Children and automations.
-- only if: SELECT 1 FROM intakes WHERE author = 'timer' UNION ALL SELECT 1 FROM raw_rows WHERE parent IS NOT NULL

-- Codex starts no turn for a child's report, but writes it into the parent's thread, and that is all that it promises.
-- Of a child that failed or was aborted, the parent knows once the model has spoken again.
CREATE TABLE jobs AS
WITH children AS (
    SELECT thread AS job_id, any_value(parent) AS session_id, max(ts) AS last_at,
           -- It may be given more work.
           coalesce(max(ts) FILTER (what LIKE '%_started' AND turn_id IS NOT NULL AND item IS NULL), min(ts)) AS started_at,
           arg_max(what, position) FILTER (regexp_matches(what, '^(task|turn)_(started|complete|aborted)$')) AS last_event,
           -- One that was forked begins with its parent's prompts.
           arg_max(coalesce(message, item_text), position) AS text, arg_min(place, position) AS place,
           arg_max(place, position) AS last_place
    FROM (SELECT *, from_iso(timestamp) AS ts, "inner" AS what FROM raw_rows WHERE parent IS NOT NULL)
    WHERE by_now(ts) AND what IS DISTINCT FROM 'thread_settings_applied' GROUP BY thread
),
judged_children AS (
    SELECT *, CASE WHEN last_event LIKE '%complete' THEN 'ended'
                   WHEN closed_at >= last_at - INTERVAL 2 SECONDS THEN 'stopped'
                   WHEN last_event = 'turn_aborted' THEN 'died' END AS outcome,
           CASE WHEN outcome IS NOT NULL THEN last_at END AS ended_at
    FROM children LEFT JOIN (
        SELECT thread AS session_id, max(ts) AS closed_at FROM timed WHERE tool = 'close_agent' AND by_now(ts) GROUP BY ALL
    ) USING (session_id)
),
reported AS (
    SELECT regexp_extract(user_text, '"agent_(?:id|path)": ?"([^"]+)"', 1) AS job_id, max(ts) AS reported_at FROM timed
    WHERE starts_with(user_text, '<subagent_notification>') AND contains(user_text, '"completed"') AND by_now(ts) GROUP BY ALL
),
outputs AS (
    SELECT session_id, ts, id AS turn_id FROM steps JOIN judged USING (turn)
    WHERE kind IN ('call', 'text', 'answer') AND session_id IN (SELECT session_id FROM children)
)
SELECT c.session_id, t.turn_id, job_id, 'subagent' AS kind, coalesce(text, 'the child thread ' || job_id) AS text,
       c.started_at, c.last_at, c.ended_at, c.outcome,
       coalesce(o.turn_id, CASE WHEN reported_at >= c.started_at THEN t.turn_id END) AS taken_in,
       cite(place, c.started_at, text) AS evidence, cite(last_place, c.last_at, last_event) AS end_evidence
FROM judged_children c LEFT JOIN reported USING (job_id)
ASOF JOIN turns t ON t.session_id = c.session_id AND t.started_at <= c.started_at
ASOF LEFT JOIN outputs o ON o.session_id = c.session_id AND o.ts >= c.ended_at;

CREATE TABLE wakes AS
SELECT session_id, regexp_extract(text, '\nAutomation ID: (.*)', 1) AS schedule_id,
       regexp_extract(text, '^Automation: (.*)', 1) AS schedule, text AS prompt, taken_at AS fired_at,
       'delivered' AS outcome, evidence
FROM intakes WHERE author = 'timer';
