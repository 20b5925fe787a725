-- Every fire. The activity log has each one but no schedule id; the ledger has ids, but in its first era only failures.
-- only if: FROM signs_of_wakes

CREATE TABLE schedules AS
SELECT *, from_epoch(last_run) AS last_run_at, coalesce(direct_send AND target_channel <> '', false) AS posts_to_chat,
       coalesce(nullif(prompt, ''), 'Scheduled wake: ' || name) AS wake_prompt
FROM raw_schedules;

-- A one-shot is switched off by its own fire.
CREATE TABLE timetable AS
SELECT agent_name AS agent, id::VARCHAR AS schedule_id, name AS schedule,
       CASE WHEN gone_at IS NOT NULL THEN 'deleted'
            WHEN NOT enabled AND NOT coalesce(one_shot AND last_run > 0, false) THEN 'disabled' END AS stopped
FROM schedules;

-- A row is parked when its replays run out, but also when it is no longer wanted. Only its error says which.
CREATE TABLE wake_rows AS
SELECT *, from_epoch(fired_at) AS fire_at,
       coalesce(if_by_now(from_epoch(parked_at)) IS NOT NULL AND regexp_matches(
           last_error, 'discard|collapsed|superseded|schedule (deleted|disabled|reassigned)', 'i'), false) AS called_off
FROM raw_wake_ledger WHERE in_view(fire_at);

CREATE TABLE identified_fires AS
SELECT schedule_id, agent, arg_max(schedule, ledger_id IS NOT NULL) AS schedule, min(fire_at) AS fire_at,
       max(ledger_id) AS ledger_id,
       arg_max(evidence, ledger_id IS NOT NULL) AS evidence
FROM (
    SELECT schedule_id, agent_name AS agent, schedule_name AS schedule, fire_at, id AS ledger_id,
           cite(place, fire_at, schedule_name || ' fired') AS evidence
    FROM wake_rows
    UNION ALL
    SELECT id, agent_name, name, from_epoch(last_run), NULL, cite(place, from_epoch(last_run), name || ' last ran')
    FROM raw_schedules_history WHERE last_run > 0 AND in_view(from_epoch(last_run))
)
GROUP BY schedule_id, agent, date_trunc('minute', fire_at);

-- The activity row is written after the tick began, by as long as the tick's earlier wakes took.
CREATE TABLE noted_fires AS
WITH noted AS (
    SELECT id AS activity_id, agent_name AS agent, schedule, ts, cite(place, ts, title) AS evidence,
           date_trunc('minute', ts) AS minute
    FROM activity WHERE event_type = 'schedule_fired'
),
near AS (
    SELECT n.activity_id, f.schedule_id, f.ledger_id, f.fire_at, n.agent, n.schedule, n.ts,
           dense_rank() OVER (PARTITION BY n.activity_id ORDER BY f.schedule_id) AS schedule_rank,
           row_number() OVER (PARTITION BY f.schedule_id, f.fire_at ORDER BY n.ts, n.activity_id) AS row_rank
    FROM noted n
    JOIN (SELECT *, unnest([0, 1]) AS later FROM identified_fires) f
      ON f.agent = n.agent AND f.schedule = n.schedule
          AND date_trunc('minute', f.fire_at) + to_minutes(f.later) = n.minute
    WHERE n.ts BETWEEN f.fire_at - INTERVAL 1 SECOND AND f.fire_at + INTERVAL 29 SECONDS
)
-- Names are not unique. Namesakes that fire in one tick do so in the order of their ids.
SELECT n.* EXCLUDE (minute), near.schedule_id, near.ledger_id, near.fire_at
FROM noted n LEFT JOIN near ON near.activity_id = n.activity_id AND schedule_rank = row_rank;

CREATE TABLE fires AS
WITH named AS (
    SELECT agent_name AS agent, name AS schedule, any_value(id) AS id FROM schedules
    GROUP BY ALL HAVING count(*) = 1
),
all_fires AS (
    SELECT activity_id, agent, schedule, coalesce(schedule_id, named.id) AS schedule_id, ledger_id,
           coalesce(fire_at, ts) AS fired_at, ts AS tried_at, evidence
    FROM noted_fires LEFT JOIN named USING (agent, schedule)
    UNION ALL BY NAME
    SELECT agent, schedule, schedule_id, ledger_id, fire_at AS fired_at, fire_at AS tried_at, evidence
    FROM identified_fires ANTI JOIN noted_fires USING (schedule_id, fire_at)
)
SELECT row_number() OVER (ORDER BY fired_at, schedule_id) AS fire, * FROM all_fires;

-- Fires that were due since a schedule last ran. PinkyBot's cron is its own: all five fields must match, and a step
-- counts from the start of its range, or from zero. Any field may name a day or a month.
CREATE MACRO cron_number(word) AS coalesce(
    try_cast(word AS INTEGER), list_position(['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'], word) - 1,
    list_position(['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'], word));

-- The values that each field of a cron line allows.
CREATE TABLE cron_fields AS
WITH fields AS (
    SELECT cron, unnest(f[:5]) AS field, unnest(range(1, 6)) AS number
    FROM (SELECT DISTINCT cron, regexp_split_to_array(lower(trim(cron)), '\s+') AS f FROM schedules) WHERE len(f) = 5
),
parts AS (
    SELECT cron, number, split_part(part, '/', 1) AS span,
           CASE WHEN contains(part, '/') THEN try_cast(split_part(part, '/', 2) AS INTEGER) ELSE 1 END AS step,
           CASE span WHEN '*' THEN 0 ELSE cron_number(split_part(span, '-', 1)) END AS low,
           CASE WHEN contains(span, '-') THEN cron_number(split_part(span, '-', 2))
                WHEN span = '*' OR contains(part, '/') THEN 59 ELSE low END AS high
    FROM (SELECT *, unnest(string_split(field, ',')) AS part FROM fields)
),
allowed AS (
    SELECT cron, number, flatten(list(CASE WHEN step > 0 THEN generate_series(low, least(coalesce(high, -1), 59), step) END))
               AS allows
    FROM parts GROUP BY ALL
)
SELECT cron, list(allows ORDER BY number) AS f FROM allowed GROUP BY ALL;

CREATE TABLE missed_fires AS
WITH watched AS (
    -- Nothing records when a schedule was edited or switched on. It is known only from when sweeper first saw it so.
    SELECT s.id, min(h.seen_at) AS unchanged_since
    FROM schedules s JOIN raw_schedules_history h USING (id)
    WHERE h.version > (
        SELECT coalesce(max(version), -1) FROM raw_schedules_history o
        WHERE o.id = s.id AND (o.cron, o.timezone, o.enabled) IS DISTINCT FROM (s.cron, s.timezone, s.enabled))
    GROUP BY s.id
),
waiting AS (
    SELECT s.*, unchanged_since, f,
           greatest(last_run_at, from_epoch(created_at), sweep_now() - INTERVAL 1 DAY,
                    CASE WHEN unchanged_since > (SELECT min(seen_at) FROM raw_schedules_history) + INTERVAL 1 MINUTE
                             THEN unchanged_since END) AS since
    FROM schedules s JOIN watched USING (id) JOIN cron_fields USING (cron)
    WHERE enabled AND gone_at IS NULL
),
clock AS (
    SELECT *, coalesce(try(timezone(timezone, due::TIMESTAMPTZ)), timezone('America/Los_Angeles', due::TIMESTAMPTZ))
               AS here
    FROM (SELECT *, unnest(generate_series(date_trunc('minute', since) + INTERVAL 1 MINUTE,
                                           sweep_now() - INTERVAL 1 MINUTE, INTERVAL 1 MINUTE)) AS due FROM waiting)
)
SELECT id AS schedule_id, agent_name AS agent, name AS schedule, due AS fired_at, due < unchanged_since AS in_doubt,
       cite(place, due, name || ' (' || cron || ', ' || timezone || ') was due, and last ran '
            || coalesce(say_time(last_run_at), 'never')) AS evidence
FROM clock
WHERE list_contains(f[1], minute(here)) AND list_contains(f[2], hour(here)) AND list_contains(f[3], day(here))
  AND list_contains(f[4], month(here)) AND list_contains(f[5], dayofweek(here));
