-- What the daemon says became of each fire. The model holds that against the transcript.
-- only if: FROM signs_of_wakes

-- With no activity log, firing lines are paired with the known fires from the end.
CREATE TABLE firing_lines AS
WITH lines AS (
    SELECT position, agent, schedule, row_id,
           row_number() OVER (PARTITION BY agent, schedule ORDER BY position DESC) AS from_end
    FROM timed_lines WHERE event = 'wake_fired'
),
unnoted AS (
    SELECT fire, agent, schedule, row_number() OVER (PARTITION BY agent, schedule ORDER BY fired_at DESC) AS from_end
    FROM fires QUALIFY count(activity_id) OVER (PARTITION BY agent, schedule) = 0
)
SELECT l.position, l.agent, l.schedule, coalesce(f.fire, u.fire) AS fire
FROM lines l LEFT JOIN fires f ON f.activity_id = l.row_id
LEFT JOIN unnoted u ON u.agent = l.agent AND u.schedule = l.schedule AND u.from_end = l.from_end;

CREATE TABLE wake_lines AS
SELECT position, event, agent, schedule, latest, try_cast(row AS BIGINT) AS ledger_id,
       try_cast(regexp_extract(text, '[ (]fired_at=([0-9.]+)', 1) AS DOUBLE) AS fired_epoch,
       -- A dropped row is gone from the ledger, but its age points back to its fire.
       try_cast(regexp_extract(text, ' age_s=([0-9.]+)', 1) AS DOUBLE) AS age_s,
       coalesce(from_epoch(fired_epoch), named_at) AS fired_at
FROM log LEFT JOIN (SELECT id, min(from_epoch(fired_at)) AS named_at FROM raw_wake_ledger_history GROUP BY id)
    ON id = try_cast(row AS BIGINT)
WHERE event LIKE 'wake_%' AND event NOT IN ('wake_fired', 'wake_backlog');

CREATE TABLE IF NOT EXISTS late_evidence (unused INTEGER);  -- an operator's 10-log.sql may make none
INSERT INTO late_evidence SELECT NULL FROM wake_lines WHERE is_late(latest, fired_at);

-- A line names its fire by time or by ledger row where it can. Otherwise it is about the last fire before it.
CREATE TABLE outcome_lines AS
SELECT l.position,
       coalesce(by_time.fire, by_row.fire,
                CASE WHEN l.event = 'wake_stale_dropped' AND l.age_s IS NOT NULL THEN (
                    SELECT arg_max(fire, fired_at) FROM fires f
                    WHERE f.agent = l.agent AND f.schedule = l.schedule
                      AND f.fired_at <= coalesce(l.latest, sweep_now()) - to_seconds(l.age_s) + INTERVAL 5 SECONDS)
                     WHEN l.schedule IS NOT NULL THEN by_name.fire
                     WHEN l.ledger_id IS NULL THEN by_agent.fire END) AS fire
FROM (FROM wake_lines WHERE in_view(fired_at)) l
LEFT JOIN fires by_time ON by_time.schedule = l.schedule
    AND date_trunc('minute', by_time.fired_at) = date_trunc('minute', from_epoch(l.fired_epoch))
     AND by_time.agent = coalesce(l.agent, by_time.agent)
LEFT JOIN fires by_row ON by_row.ledger_id = l.ledger_id
ASOF LEFT JOIN firing_lines by_name ON by_name.agent = l.agent AND by_name.schedule = l.schedule
    AND by_name.position < l.position
ASOF LEFT JOIN firing_lines by_agent ON by_agent.agent = l.agent AND by_agent.position < l.position
-- Triggers and heartbeats log the lines that name no schedule too. Only the first after a fire is that fire's.
QUALIFY l.schedule IS NOT NULL OR l.ledger_id IS NOT NULL
    OR l.position = min(l.position)
        FILTER (l.event <> 'wake_pending' AND (l.schedule IS NULL OR l.schedule = by_agent.schedule))
        OVER (PARTITION BY by_agent.position);

CREATE TABLE logged AS
SELECT fire,
       bool_or(event IN ('wake_confirmed', 'wake_replayed', 'wake_late_receipt'))
           OR arg_max(event, position) = 'wake_accepted' AS confirmed,
       arg_min(detail, position) FILTER (event = 'wake_undelivered') AS stated_reason,
       bool_or(event IN ('wake_discarded', 'wake_superseded', 'wake_zombie')) AS called_off,
       arg_min({event: event, latest: latest, evidence: evidence}, position)
           FILTER (event IN ('wake_undelivered', 'wake_skipped', 'wake_callback_failed')) AS first_failure,
       arg_max({event: event, evidence: evidence}, position) FILTER (event <> 'wake_not_stored') AS last
FROM outcome_lines JOIN timed_lines USING (position) GROUP BY fire;

-- The activity log gives an outcome its time, but not its reason.
CREATE TABLE noted AS
SELECT f.fire, min(a.ts) FILTER (event_type = 'schedule_undelivered') AS failed_at,
       arg_min(cite(a.place, a.ts, a.title), a.ts) FILTER (event_type <> 'schedule_delivered') AS evidence,
       bool_or(event_type = 'schedule_delivered') AS confirmed,
       bool_or(event_type = 'schedule_receipt_abandoned') AS abandoned
FROM (FROM activity WHERE event_type IN ('schedule_delivered', 'schedule_undelivered', 'schedule_receipt_abandoned')
      AND by_now(ts)) a
ASOF JOIN fires f ON f.agent = a.agent_name AND f.schedule = a.schedule AND f.tried_at <= a.ts
GROUP BY f.fire;

CREATE TABLE fire_outcomes AS
SELECT f.*, w.prompt AS row_prompt, l.called_off OR w.called_off AS called_off,
       -- In the ledger's first era a row is a failure, and it has none of the later columns.
       w.id IS NOT NULL AND w.accepted_at IS NULL AS failure_row,
       coalesce(l.stated_reason, CASE WHEN NOT w.called_off THEN nullif(w.last_error, '') END) AS reason,
       coalesce(n.failed_at, if_by_now(from_epoch(w.failed_at)),
                CASE WHEN failure_row THEN from_epoch(w.created_at) END,
                l.first_failure.latest) AS failed_at,
       CASE WHEN reason LIKE '%no positive receipt%' THEN 'no_receipt'
            WHEN reason LIKE '%timed out%' THEN 'timeout'
            WHEN reason LIKE '%canceled%' THEN 'canceled'
            WHEN l.first_failure.event = 'wake_skipped' THEN 'skipped'
            WHEN reason IS NOT NULL OR l.first_failure IS NOT NULL THEN 'error'
            -- The log that held the reason is gone. Only a missing receipt fails at once.
            WHEN n.failed_at <= f.tried_at + INTERVAL 5 SECONDS THEN 'no_receipt'
            WHEN n.failed_at IS NOT NULL OR failure_row THEN 'error' END AS failure,
       CASE WHEN l.confirmed OR n.confirmed OR if_by_now(from_epoch(w.accepted_at)) IS NOT NULL THEN 'delivered'
            WHEN l.last.event IN ('wake_abandoned', 'wake_session_lost') OR n.abandoned
                 OR if_by_now(from_epoch(w.abandoned_at)) IS NOT NULL THEN 'abandoned'
            WHEN w.called_off THEN 'dropped'
            WHEN l.last.event = 'wake_parked' OR if_by_now(from_epoch(w.parked_at)) IS NOT NULL THEN 'parked'
            WHEN l.last.event IN ('wake_stale_dropped', 'wake_superseded', 'wake_zombie', 'wake_discarded')
                THEN 'dropped'
            WHEN failure IS NOT NULL THEN 'failed'
            WHEN w.gone_at IS NOT NULL THEN 'dropped'
            WHEN w.id IS NOT NULL OR l.last.event = 'wake_pending' THEN 'pending'
            WHEN l.last.event = 'wake_handed' THEN 'handed' END AS outcome,
       w.gone_at IS NULL AND outcome IN ('failed', 'pending') AND if_by_now(from_epoch(w.pasted_at)) IS NULL
           AS in_outbox,
       -- Once the ledger holds every fire, the drain deletes a row that is an hour old or whose next fire has come.
       NOT failure_row AND (f.fired_at < sweep_now() - INTERVAL 1 HOUR
                            OR f.fired_at < max(f.fired_at) FILTER (by_now(f.fired_at)) OVER (PARTITION BY f.schedule_id))
           AS too_old_to_replay,
       coalesce(CASE WHEN outcome = 'failed' THEN l.first_failure.evidence
                     WHEN w.called_off THEN cite(w.place, from_epoch(w.parked_at), w.last_error) END,
                l.last.evidence, n.evidence,
                cite(w.place, w.fire_at, coalesce(nullif(w.last_error, ''), 'a row in the wake ledger')))
                    AS outcome_evidence
FROM fires f
LEFT JOIN wake_rows w ON w.id = f.ledger_id
LEFT JOIN logged l USING (fire)
LEFT JOIN noted n USING (fire);

-- What fired while an agent was disabled was not wanted, even once the agent is enabled again.
CREATE TABLE disabled_spells AS
SELECT name AS agent, changed_at AS since, lead(changed_at) OVER (PARTITION BY name ORDER BY version) AS ended_at
FROM agent_versions QUALIFY disabled AND ended_at IS NOT NULL;

CREATE VIEW scheduled_fires AS
SELECT f.agent, f.schedule_id::VARCHAR AS schedule_id, f.schedule, f.fired_at, s.one_shot,
       -- The ledger trims old prompts, and knows nothing of fires that it has no row for.
       CASE WHEN f.row_prompt <> '' AND f.fired_at > sweep_now() - INTERVAL 47 HOURS THEN f.row_prompt
            ELSE coalesce(s.wake_prompt, nullif(f.row_prompt, '')) END AS prompt,
       -- A one-shot is switched off before it is delivered, so it may still be owed.
       s.gone_at IS NOT NULL OR s.agent_name <> f.agent OR NOT (s.enabled OR coalesce(s.one_shot, false))
           OR (f.schedule_id IS NOT NULL AND s.id IS NULL) AS unscheduled,
       f.called_off OR unscheduled
           OR EXISTS (FROM disabled_spells d WHERE d.agent = f.agent AND f.fired_at BETWEEN d.since AND d.ended_at)
           AS withdrawn,
       f.outcome, f.failure, f.failed_at, f.in_doubt,
       CASE WHEN in_outbox AND NOT too_old_to_replay AND unscheduled IS NOT TRUE THEN f.ledger_id::VARCHAR END
           AS replay_row,
       CASE WHEN replay_row IS NULL THEN NULL
            WHEN f.failure_row
                THEN 'this version has no route for it: stop the daemon and delete those rows of pending_schedule_wakes'
            ELSE 'have ' || f.agent || ' call DELETE /agents/' || f.agent || '/pending-schedule-wakes/ with each row''s '
                 || 'number. The daemon takes that only from the agent or the owner''s browser, so sweeper cannot' END
                AS replay_fix,
       CASE WHEN s.id IS NOT NULL THEN {stream: 'schedules', file: s.file, key: s.id::VARCHAR, "column": 'prompt'} END
                AS origin,
       f.evidence, f.outcome_evidence
FROM (FROM fire_outcomes UNION ALL BY NAME SELECT *, 'missed' AS outcome FROM missed_fires) f
LEFT JOIN schedules s ON s.id = f.schedule_id
-- A direct send is a post to a chat, not a wake.
WHERE NOT coalesce(s.posts_to_chat, false) AND coalesce(f.reason, '') NOT LIKE '%direct send%';

CREATE TABLE wakes AS SELECT * EXCLUDE (unscheduled) FROM scheduled_fires;
