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
-- A wake behind a dialog is left to blocked_on_human.
WITH lost AS (FROM work WHERE lost_at IS NOT NULL AND stage <> 'blocked')
SELECT w.*, f.series, f.outcome, f.delivered, f.next_fired_at, f.replay_row, f.replay_fix, f.outcome_evidence,
       CASE WHEN stage = 'replaced' THEN 'a later fire was delivered'
            WHEN state IN ('done', 'withdrawn') THEN note END AS excuse
FROM lost w JOIN wakes f ON f.wake_id = work_id JOIN settings s ON s.agent_id = w.agent_id
JOIN found.thresholds t ON t.agent_id = w.agent_id
-- A failure is left to the other wake rule only while that one reports it.
WHERE (loss <> 'no_receipt' OR f.failed_at > f.fired_at + s.instant OR NOT t.instant_enabled
       OR f.fired_at > sweep_now() - t.instant_rule_grace)
  AND lost_at <= sweep_now() - s.grace
  -- A harmless loss is only noted, and not for long.
  AND (excuse IS NULL OR (failed AND given_at > sweep_now() - s.note_for));

-- One item for each schedule: its newest lost fire stands for the whole streak.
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
WITH worded AS (
    SELECT key, arg_max(agent_id, given_at) AS agent_id, bool_and(proven) AS proven, min(began_at) AS since,
           max(given_at) AS last_at, count(excuse) > 0 AS harmless, bool_and(recovering) AS recovering,
           sum(fires) AS fires, list(agent) AS agents, list(doubt) AS doubts,
           CASE WHEN bool_or(delivered) THEN ' did not finish for ' ELSE ' never reached ' END AS verb,
           coalesce(arg_max(excuse, given_at), arg_max(note, (NOT recovering, given_at))) AS how,
           string_agg(sender || ' ' || fires, ', ' ORDER BY sender) AS by_schedule,
           flatten(list(replay_rows)) AS replay_rows, max(replay_fix) AS replay_fix,
           -- Why nothing is re-sent. The first that applies is given.
           CASE WHEN harmless THEN 'Nothing is owed.' END AS if_harmless,
           CASE WHEN bool_and(recovering) THEN 'It was re-sent. This resolves when that turn completes.'
           END AS if_recovering,
           CASE WHEN NOT bool_and(proven) THEN 'Nothing proves that it is lost, and only proven loss is re-sent.'
           END AS if_suspected,
           CASE WHEN count(text) = 0 THEN 'Several schedules have this name, so its prompt is not known.'
           END AS if_textless
    FROM streaks GROUP BY key
)
SELECT key, agent_id, proven, since, last_at, CASE WHEN harmless THEN 'info' END AS severity,
       counted(fires, 'wake') || verb || say_few(agents) || ': ' || say_briefly(how) AS title,
       CASE WHEN harmless THEN 'none' WHEN recovering THEN 'wait' ELSE 'notify' END AS action,
       coalesce(if_harmless, if_recovering, if_suspected, if_textless,
                'The next fire is already due, and takes its place.') AS reason,
       [{label: 'Lost in a row', value: by_schedule},
        {label: 'Since', value: say_time(since)},
        {label: 'Doubt', value: say_names(doubts)},
        {label: 'Pending rows that will replay', value: say_ranges(replay_rows)},
        {label: 'To clear them', value: replay_fix}] AS facts
FROM worded;

CREATE TABLE proofs AS
SELECT key, evidence, CASE outcome WHEN 'missed' THEN 'The schedule was due' ELSE 'The schedule fired' END AS note
FROM streaks
UNION ALL SELECT key, outcome_evidence, 'What the scheduler made of it' FROM streaks
UNION ALL SELECT key, state_evidence, 'The turn that had it did not finish' FROM streaks WHERE loss IN ('died', 'silent')
UNION ALL SELECT key, doubt_evidence, 'Cause for doubt: ' || doubt_note FROM streaks;
