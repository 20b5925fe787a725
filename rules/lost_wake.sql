/*
id = "lost_wake"
severity = "critical"
meaning = """
A schedule's prompt was not run: the wake timed out, was skipped, dropped as stale, parked or abandoned, the fire was due
and never happened, or the turn that took it in died or failed.
"""
look_alikes = [
  "A wake that timed out because its turn took over ten minutes: its prompt is in the transcript.",
  "A wake that is queued behind a long turn.",
  "A fire that a later, delivered one replaced, and the fires of a disabled agent (info).",
  "A schedule that was switched on or edited after the time at which it now seems to have been due.",
]
advice = """
If fires do not happen at all, check that the daemon is running and that its scheduler ticks. For a session's own timer, check that its CLI is running, and set the timer again.

If the wake is still wanted and sweeper may not send it, give the agent the prompt yourself. That also resolves this.
"""
resolution = "The wake was done or withdrawn, or a later one of its schedule reached the agent."
needs = ["wakes"]
follows_work = true

[display]
pictures = ["fires"]

[settings]
instant = { default = "5s", about = "A failure with no receipt this soon after the fire is left to instant_no_receipt_wake, if that rule reports it" }
grace = { default = "5m", about = "How long the prompt has to appear in the transcript, and an agent to be idle without it" }
note_for = { default = "1d", about = "How long harmless losses are shown, as info" }
*/

CREATE TABLE losses AS
SELECT w.*, f.series, f.outcome, f.delivered, f.next_fired_at, f.replay_row, f.replay_fix, f.outcome_evidence,
       CASE WHEN stage = 'replaced' THEN 'a later fire was delivered'
            WHEN state IN ('done', 'withdrawn') THEN note END AS excuse
FROM work w JOIN wakes f ON f.wake_id = work_id JOIN settings s ON s.agent_id = w.agent_id
JOIN found.thresholds t ON t.agent_id = w.agent_id
-- A failure is left to the other wake rule only while that one reports it.
WHERE (loss <> 'no_receipt' OR f.failed_at > f.fired_at + s.instant OR NOT t.instant_enabled
       OR f.fired_at > sweep_now() - t.instant_rule_grace)
  AND lost_at <= sweep_now() - s.grace AND stage <> 'blocked'
  AND (excuse IS NULL OR (failed AND given_at > sweep_now() - s.note_for));

CREATE TABLE streaks AS
SELECT *, count(*) OVER in_series AS fires, min(given_at) OVER in_series AS began_at,
       list(replay_row) OVER in_series AS replay_rows, state IN ('waiting', 'running') AS recovering,
       -- A scheduler that has stopped is one cause, however many agents miss their wakes.
       CASE WHEN outcome = 'missed' THEN source ELSE agent_id END
           || CASE WHEN excuse IS NOT NULL THEN ' (harmless)' WHEN proven THEN '' ELSE ' (suspected)' END AS key
FROM losses WINDOW in_series AS (PARTITION BY series, excuse IS NULL)
QUALIFY given_at = max(given_at) OVER in_series;

CREATE TABLE items AS
SELECT key, work_id AS id, kind, agent_id, coalesce(text, '(the prompt of ' || sender || ' is not known)') AS text,
       sender, given_at AS "time",
       concat_ws('; ', note, 'the ' || counted(nullif(fires - 1, 0), 'fire') || ' before it did not run either',
                 doubt_note) AS note,
       awaited AND state <> 'running' AND streaks.text IS NOT NULL AS owed
FROM streaks;

CREATE TABLE findings AS
SELECT key, arg_max(agent_id, given_at) AS agent_id, bool_and(proven) AS proven, min(began_at) AS since,
       max(given_at) AS last_at,
       CASE WHEN count(excuse) > 0 THEN 'info' END AS severity,
       counted(sum(fires), 'wake')
           || CASE WHEN bool_or(delivered) THEN ' did not finish for ' ELSE ' never reached ' END || say_few(list(agent))
           || ': ' || say_briefly(coalesce(arg_max(excuse, given_at), arg_max(note, (NOT recovering, given_at)))) AS title,
       CASE WHEN count(excuse) > 0 THEN 'none' WHEN bool_and(recovering) THEN 'wait' ELSE 'notify' END AS action,
       CASE WHEN count(excuse) > 0 THEN 'Nothing is owed.'
            WHEN bool_and(recovering) THEN 'It was re-sent. This resolves when that turn completes.'
            WHEN NOT bool_and(proven) THEN 'Nothing proves that it is lost, and only proven loss is re-sent.'
            WHEN count(text) = 0 THEN 'Several schedules have this name, so its prompt is not known.'
            ELSE 'The next fire is already due, and takes its place.' END AS reason,
       [{label: 'Lost in a row', value: string_agg(sender || ' ' || fires, ', ' ORDER BY sender)},
        {label: 'Since', value: say_time(min(began_at))},
        {label: 'Doubt', value: say_names(list(doubt))},
        {label: 'Pending rows that will replay', value: say_ranges(flatten(list(replay_rows)))},
        {label: 'To clear them', value: max(replay_fix)}] AS facts
FROM streaks GROUP BY key;

CREATE TABLE proofs AS
SELECT key, evidence, CASE outcome WHEN 'missed' THEN 'The schedule was due' ELSE 'The schedule fired' END AS note
FROM streaks
UNION ALL SELECT key, outcome_evidence, 'What the scheduler made of it' FROM streaks
UNION ALL SELECT key, state_evidence, 'The turn that had it did not finish' FROM streaks WHERE loss IN ('died', 'silent')
UNION ALL SELECT key, doubt_evidence, 'Cause for doubt: ' || doubt_note FROM streaks;
