/*
id = "lost_wake"
severity = "critical"
meaning = """
A schedule's prompt never reached its agent: the wake timed out, was skipped, dropped as stale, parked or abandoned, or
the fire was due and never happened.
"""
look_alikes = [
  "A wake that timed out because its turn took over ten minutes: its prompt is in the transcript.",
  "A wake that is queued behind a long turn.",
  "A fire that a later, delivered one replaced, and the fires of a disabled agent (info).",
  "A schedule that was switched on or edited after the time at which it now seems to have been due.",
]
advice = """
If fires do not happen at all, check that the daemon is running and that its scheduler ticks.

If the wake is still wanted and sweeper may not send it, give the agent the prompt yourself. That also resolves this.
"""
resolution = "The wake, or a later one of its schedule, reached the agent."
needs = ["undelivered_wakes"]

[settings]
instant = { default = "5s", about = "A failure with no receipt this soon after the fire is left to instant_no_receipt_wake" }
grace = { default = "5m", about = "How long the prompt has to appear in the transcript, and an agent to be idle without it" }
note_for = { default = "1d", about = "How long harmless losses are shown, as info" }
*/

CREATE TABLE losses AS
WITH candidates AS (
    SELECT w.* REPLACE (coalesce(w.excuse, CASE
               WHEN last_value(w.resend_outcome) OVER streak = 'completed' THEN 'sweeper re-sent it' END) AS excuse),
           s.grace, s.note_for, a.busy, a.idle_since,
           -- The prompt was handed to the session, or may have been, so it can be waiting behind a turn.
           w.outcome IN ('handed', 'pending', 'abandoned')
               OR (w.outcome = 'failed' AND w.failure IN ('timeout', 'no_receipt')) AS may_be_queued
    FROM undelivered_wakes w JOIN settings s USING (agent_id) JOIN agents a USING (agent_id)
    WHERE w.outcome IS NOT NULL AND w.fired_at <= sweep_now() - s.grace
      AND NOT (w.no_receipt AND coalesce(w.failed_at <= w.fired_at + s.instant, false))
      AND (w.outcome <> 'missed' OR is_live())
    WINDOW streak AS (PARTITION BY w.series ORDER BY w.fired_at ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
)
SELECT *, CASE WHEN outcome = 'missed' THEN NOT in_doubt
               WHEN outcome IN ('handed', 'pending') THEN false
               ELSE witnessed OR (failure IS NOT DISTINCT FROM 'skipped') END AS proven,
       CASE WHEN outcome = 'missed' THEN 'it was due, and the scheduler never fired it'
            WHEN outcome = 'handed' THEN 'it was handed to the session, and never appeared there'
            WHEN outcome = 'pending' THEN 'it is still pending, though the agent is idle'
            WHEN outcome = 'dropped' THEN 'the scheduler dropped it undelivered'
            WHEN outcome = 'parked' THEN 'the scheduler parked it after its replays failed'
            WHEN outcome = 'abandoned' THEN 'the scheduler gave up waiting for a receipt'
            WHEN failure = 'timeout' THEN 'the wait for its receipt timed out'
            WHEN failure = 'skipped' THEN 'it was skipped, since the agent had no session'
            WHEN failure = 'canceled' THEN 'its delivery was canceled'
            ELSE 'its delivery failed' END AS note
FROM candidates c
WHERE (excuse IS NULL OR fired_at > sweep_now() - note_for)
  -- While the agent is busy, neither is it lost nor can the one that replaces it arrive.
  AND (excuse IS NOT NULL OR NOT (may_be_queued OR (outcome = 'dropped' AND next_fired_at IS NOT NULL))
       OR (NOT busy AND coalesce(idle_since, '-infinity') <= sweep_now() - grace))
  -- A hand-over shows no fault by itself. If any turn began just then, the prompt was only edited since.
  AND (outcome NOT IN ('handed', 'pending') OR (witnessed AND prompt IS NOT NULL AND excuse IS NULL AND NOT EXISTS (
      FROM turns t WHERE t.agent_id = c.agent_id
          AND t.started_at BETWEEN c.fired_at - INTERVAL 1 SECOND AND c.fired_at + INTERVAL 1 MINUTE)));

CREATE TABLE streaks AS
SELECT *, count(*) OVER in_series AS fires, min(fired_at) OVER in_series AS began_at,
       list(replay_row) OVER in_series AS replay_rows,
       -- A scheduler that has stopped is one cause, however many agents miss their wakes.
       CASE WHEN outcome = 'missed' THEN source ELSE agent_id END
           || CASE WHEN excuse IS NOT NULL THEN ' (harmless)' WHEN proven THEN '' ELSE ' (suspected)' END AS key
FROM losses WINDOW in_series AS (PARTITION BY series, excuse IS NULL)
QUALIFY fired_at = max(fired_at) OVER in_series;

CREATE TABLE items AS
SELECT key, wake_id AS id, 'wake' AS kind, agent_id,
       coalesce(prompt, '(the prompt of ' || schedule || ' is not known)') AS text,
       schedule AS sender, fired_at AS "time",
       concat_ws('; ', note, 'the ' || counted(nullif(fires - 1, 0), 'fire') || ' before it did not arrive either',
                 excuse) AS note,
       excuse IS NULL AND next_fired_at IS NULL AND prompt IS NOT NULL
           AND coalesce(resend_outcome IN ('died', 'failed'), true) AS owed
FROM streaks;

CREATE TABLE findings AS
SELECT key, arg_max(agent_id, fired_at) AS agent_id, bool_and(proven) AS proven, min(began_at) AS since,
       max(fired_at) AS last_at,
       CASE WHEN count(excuse) > 0 THEN 'info' END AS severity,
       counted(sum(fires), 'scheduled wake') || ' never reached ' || say_names(list(agent))
           || coalesce(' (' || arg_max(excuse, fired_at) || ')', ': ' || arg_max(note, fired_at)) AS title,
       CASE WHEN count(excuse) > 0 THEN 'none' WHEN bool_or(resend_outcome = 'open') THEN 'wait' ELSE 'notify' END
                AS action,
       CASE WHEN count(excuse) > 0 THEN 'Nothing is owed.'
            WHEN bool_or(resend_outcome = 'open') THEN 'It was re-sent, and the agent is working on it.'
            WHEN NOT bool_and(proven) THEN 'Nothing proves that it is lost, and only proven loss is re-sent.'
            WHEN count(prompt) = 0 THEN 'Several schedules have this name, so its prompt is not known.'
            ELSE 'The next fire is already due, and takes its place.' END AS reason,
       [{label: 'Lost in a row', value: string_agg(schedule || ' ' || fires, ', ' ORDER BY schedule)},
        {label: 'Since', value: say_time(min(began_at))},
        {label: 'Pending rows that will replay', value: say_ranges(flatten(list(replay_rows)))},
        {label: 'To clear them', value: max(replay_fix)}] AS facts
FROM streaks GROUP BY key;

CREATE TABLE proofs AS
SELECT key, evidence, CASE outcome WHEN 'missed' THEN 'The schedule was due' ELSE 'The schedule fired' END AS note
FROM streaks
UNION ALL SELECT key, outcome_evidence, 'What the scheduler made of it' FROM streaks;
