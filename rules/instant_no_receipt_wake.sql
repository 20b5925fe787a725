/*
id = "instant_no_receipt_wake"
severity = "critical"
meaning = """
A schedule fired, its wake failed at once with no receipt, and its prompt never reached the agent. The schedule looks
alive, since its last run moves on. A second schedule that is meant to guard it rides the same scheduler, and fails the same way.
"""
look_alikes = [
  "A wake with no receipt that ran anyway, or that the daemon replayed: its prompt is in the transcript.",
  "The same log text printed late, when a restart ends a long wait. That is a lost_wake.",
  "A disabled agent, whose schedules fire and fail by design (info).",
]
advice = """
A re-send covers one fire. The cause is between the scheduler and the agent's session, so restart that session, and watch whether the next fire is delivered.

The daemon may then replay every fire that it still has pending. Clear the pending rows first, unless you want each of them run.
"""
resolution = "The scheduler delivers again, or the schedule is no longer wanted."
needs = ["undelivered_wakes"]

[display]
pictures = ["fires"]

[settings]
instant = { default = "5s", about = "A failure this soon after the fire is instant. A later one is a lost_wake" }
grace = { default = "5m", about = "How long the prompt has to appear in the transcript. If lost_wake's grace is shorter, that rule reports it meanwhile" }
note_for = { default = "1d", about = "How long harmless failures are shown, as info" }
*/

-- A re-send covers one fire and mends no scheduler, so a fire that sweeper re-sent is still listed.
CREATE TABLE failures AS
SELECT f.* REPLACE (coalesce(f.excuse, CASE WHEN stage = 'closed' THEN w.note END) AS excuse),
       w.state, w.stage, w.awaited, w.proven, w.doubt_note,
       agent_id || CASE WHEN f.excuse IS NULL AND stage <> 'closed' THEN '' ELSE ' (harmless)' END AS key
FROM undelivered_wakes f JOIN settings s USING (agent_id) JOIN (SELECT * EXCLUDE (agent_id) FROM work) w ON work_id = wake_id
WHERE loss = 'no_receipt' AND fired_at <= sweep_now() - s.grace
  AND (key = agent_id OR fired_at > sweep_now() - s.note_for);

-- One item for each schedule: its newest failed fire stands for the whole streak.
CREATE TABLE streaks AS
SELECT *, count(*) OVER in_series AS fires, min(fired_at) OVER in_series AS began_at,
       series NOT IN (SELECT series FROM wakes WHERE delivered) AS never_delivered
FROM failures WINDOW in_series AS (PARTITION BY key, series)
QUALIFY fired_at = max(fired_at) OVER in_series;

CREATE TABLE items AS
SELECT key, wake_id AS id, 'wake' AS kind, coalesce(prompt, '(the prompt of ' || schedule || ' is not known)') AS text,
       schedule AS sender, fired_at AS "time",
       concat_ws('; ', 'the wake failed at once, with no receipt',
                 'so did the ' || counted(nullif(fires - 1, 0), 'fire') || ' before it', doubt_note,
                 coalesce(excuse, CASE stage WHEN 'recovered' THEN 'sweeper re-sent it, and it ran' END)) AS note,
       awaited AND proven AND state <> 'running' AND prompt IS NOT NULL AS owed
FROM streaks;

CREATE TABLE findings AS
SELECT key, agent_id, bool_or(proven OR stage = 'recovered') AS proven, min(began_at) AS since, max(fired_at) AS last_at,
       CASE WHEN count(excuse) > 0 THEN 'info' END AS severity,
       counted(sum(fires), 'wake') || ' for ' || any_value(agent) || ' failed at once, with no receipt: '
           || say_briefly(coalesce(arg_max(excuse, fired_at), say_few(list(schedule)))) AS title,
       CASE WHEN count(excuse) > 0 THEN 'none' ELSE 'notify' END AS action,
       CASE WHEN count(excuse) > 0 THEN 'Nothing is owed.'
            WHEN count(resend_outcome) > 0
                THEN 'The newest fire was re-sent and arrived, but the scheduler itself still does not deliver.'
            WHEN NOT bool_or(proven)
                THEN 'Such a wake can still run, and there is no sound transcript to show whether it did.'
            ELSE 'Only the newest fire of a schedule is re-sent, and it is too early to judge that one.' END AS reason,
       [{label: 'Failed in a row', value: string_agg(schedule || ' ' || fires, ', ' ORDER BY schedule)},
        {label: 'Since', value: say_time(min(began_at))},
        {label: 'Never seen delivered', value: say_names(list(schedule) FILTER (never_delivered))},
        {label: 'Also failing for', value: (
            SELECT say_names(list(o.agent)) FROM failures o
            WHERE o.source = any_value(streaks.source) AND o.agent_id <> streaks.agent_id AND o.excuse IS NULL)},
        {label: 'Pending rows that will replay', value: (
            SELECT say_ranges(list(replay_row)) FROM failures f WHERE f.key = streaks.key)},
        {label: 'To clear them', value: (SELECT max(replay_fix) FROM failures f WHERE f.key = streaks.key)},
        {label: 'To mend it', value: CASE WHEN count(excuse) = 0 THEN 'Clear any pending rows, or each of them is run. '
            || 'Then restart the session of ' || any_value(agent) || ', and watch whether the next fire is delivered.'
            END}] AS facts
FROM streaks GROUP BY key, agent_id;

CREATE TABLE proofs AS
WITH ends AS (SELECT f.* FROM failures f JOIN streaks s USING (key, series)
              WHERE f.fired_at IN (s.began_at, s.fired_at))
SELECT key, evidence, 'The schedule fired' AS note FROM ends
UNION ALL SELECT key, outcome_evidence, 'Its wake failed at once' FROM ends;
