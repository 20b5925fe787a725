-- The agents, their restarts and their tasks.

CREATE TABLE eras AS
SELECT CASE WHEN bool_or(contains(sql, 'drain_parked_at')) THEN 'September 2026 or later'
            WHEN bool_or(contains(sql, 'accepted_at')) THEN 'late August 2026'
            WHEN bool_or(name = 'pending_schedule_wakes') THEN 'early August 2026'
            WHEN bool_or(contains(sql, 'transport')) THEN 'July 2026'
            ELSE 'April 2026' END AS era
FROM raw_schema WHERE gone_at IS NULL HAVING count(*) > 0;

-- A setting has no time of its own. It dates from the first version of the row that had it.
CREATE TABLE agent_versions AS
SELECT name, version, coalesce(from_epoch(updated_at), from_epoch(created_at), seen_at) AS changed_at,
       gone OR NOT enabled OR status IS NOT DISTINCT FROM 'retired' AS disabled,
       coalesce(try(json_extract_string(watchdog_config, '$.enabled')) IN ('false', '0'), false) AS watchdog_off
FROM raw_agents_history;

CREATE TABLE agents AS
WITH turning AS (
    SELECT *, max(version) FILTER (NOT disabled) OVER (PARTITION BY name) AS last_enabled,
           max(version) FILTER (NOT watchdog_off) OVER (PARTITION BY name) AS last_watched
    FROM agent_versions
),
settings AS (
    SELECT name, min(changed_at) FILTER (version > coalesce(last_enabled, -1)) AS disabled_since,
           min(changed_at) FILTER (version > coalesce(last_watched, -1)) AS watchdog_off_since
    FROM turning GROUP BY name
),
active AS (
    SELECT name, max(ts) AS last_active_at FROM (
        SELECT agent_name AS name, from_epoch(created_at) AS ts FROM raw_activity
        WHERE event_type IN ('agent_working', 'agent_idle', 'task_completed') AND epoch_in_view(created_at)
        UNION ALL SELECT agent, earliest FROM log WHERE event = 'sdk_turn_complete'
    ) WHERE by_now(ts) GROUP BY name
),
root AS (SELECT coalesce(arg_max(detail, position), source_path()) AS dir FROM log WHERE event = 'daemon_dir')
SELECT name AS agent,
       CASE WHEN a.working_dir LIKE '/%' THEN a.working_dir
            WHEN coalesce(a.working_dir, '') IN ('', '.') THEN root.dir || '/data/agents/' || name
            ELSE root.dir || '/' || regexp_replace(a.working_dir, '^\./', '') END AS working_dir,
       disabled_since, watchdog_off_since, last_active_at,
       cite(place, from_epoch(updated_at),
            'enabled=' || enabled::INT || ' watchdog_config=' || coalesce(watchdog_config, '')) AS evidence
FROM raw_agents a JOIN settings USING (name) LEFT JOIN active USING (name), root;

CREATE TABLE session_owners AS
SELECT DISTINCT session_id, agent_name AS agent FROM raw_labels_history WHERE session_id <> '';

-- One restart is a run of lines: why the session went, that it went, and that a new one came.
CREATE TABLE restart_lines AS
WITH own AS (
    SELECT l.*, event IN ('connected', 'respawned', 'sdk_connected') AS spawn,
           last_value(CASE WHEN event LIKE 'daemon_st%' THEN event END IGNORE NULLS)
               OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) = 'daemon_stopping' AS in_shutdown
    FROM log l
    WHERE event IN (
        'daemon_started', 'daemon_stopping', 'watchdog_restart', 'watchdog_recovering', 'requeued', 'force_restart',
        'respawned',
        'respawn_failed', 'connected', 'disconnected', 'idle_sleep', 'sdk_connected', 'sdk_crashed', 'sdk_disconnected',
        'sdk_context_full', 'sdk_idle_sleep', 'agent_stopped', 'agent_put_to_sleep', 'context_restarted',
        'context_archived')
),
opened AS (
    SELECT *, event IN ('watchdog_restart', 'watchdog_recovering')
              -- A context restart is logged after its spawn, and belongs to it.
              OR (lag(spawn) OVER (PARTITION BY agent ORDER BY position) AND event NOT LIKE 'context_%')
              OR lag(event) OVER (PARTITION BY agent ORDER BY position) LIKE 'context_%' AS opens
    FROM own WHERE agent IS NOT NULL
)
SELECT *, count(*) FILTER (opens) OVER (PARTITION BY agent ORDER BY position) AS episode FROM opened;

CREATE TABLE logged_restarts AS
SELECT agent,
       CASE WHEN bool_or(event LIKE 'watchdog_%') THEN 'watchdog'
            WHEN bool_or(in_shutdown) THEN 'daemon'
            WHEN bool_or(event = 'sdk_crashed') THEN 'crash'
            WHEN bool_or(event = 'agent_stopped') THEN 'stop'
            WHEN bool_or(event LIKE '%context_%'
                OR (spawn AND regexp_matches(detail, 'reason=\S*(context|auto)_restart'))) THEN 'context'
            WHEN bool_or(event LIKE '%sleep') THEN 'sleep'
            WHEN bool_or(event NOT IN ('connected', 'sdk_connected')) THEN 'respawn'
            ELSE 'start' END AS cause,
       coalesce(arg_min({earliest: earliest, latest: latest, evidence: evidence}, position)
                FILTER (event = 'agent_stopped'),
                arg_min({earliest: earliest, latest: latest, evidence: evidence}, position)) AS first,
       min(position) AS position,
       bool_or(spawn) AS came_back,
       bool_or(spawn AND regexp_matches(detail, '^new$|reason=\S*(new_session|_restart)')) AS fresh,
       max(try_cast(regexp_extract(detail, 'aged ([0-9.]+)s', 1) AS DOUBLE)) AS waited_s,
       max(try_cast(count AS INTEGER)) FILTER (event = 'watchdog_restart') AS depth,
       sum(try_cast(count AS INTEGER)) FILTER (event = 'requeued') AS requeued
FROM restart_lines GROUP BY agent, episode;

-- These have exact times, and outlive the log.
CREATE TABLE noted_restarts AS
SELECT agent_name AS agent, CASE event_type WHEN 'agent_stop' THEN 'stop' ELSE 'context' END AS cause, ts,
       cite(place, ts, title) AS evidence
FROM activity WHERE event_type IN ('agent_stop', 'context_restart')
UNION ALL
SELECT agent_name, 'context', from_epoch(created_at), cite(place, from_epoch(created_at), event_type)
FROM raw_session_events WHERE event_type = 'context_restart';

CREATE TABLE restarts AS
SELECT r.* EXCLUDE (first) REPLACE (
           CASE WHEN cause = 'respawn' AND EXISTS (
               FROM noted_restarts n
               WHERE n.agent = r.agent AND n.cause = 'context'
                 AND n.ts BETWEEN coalesce(r.first.earliest,
                                           '-infinity') AND coalesce(r.first.latest + INTERVAL 1 MINUTE, 'infinity')
           ) THEN 'context' ELSE cause END AS cause
       ),
       first.earliest AS earliest, first.latest AS latest, first.evidence AS evidence
FROM logged_restarts r
UNION ALL BY NAME
SELECT agent, cause, ts AS earliest, ts AS latest, evidence FROM noted_restarts n
ANTI JOIN logged_restarts r ON r.agent = n.agent AND r.cause = n.cause AND r.first.earliest = n.ts
QUALIFY coalesce(ts - lag(ts) OVER (PARTITION BY agent, cause ORDER BY ts) > INTERVAL 2 SECONDS, true)
UNION ALL BY NAME
-- A start with no shutdown before it follows a crash of the daemon. It loses its SDK sessions, though a
-- CLI may live on to finish its turn: a live sweep looks for that.
SELECT a.name AS agent, 'crash' AS cause, d.earliest, d.latest, d.position, d.evidence
FROM (
    FROM log WHERE event IN ('daemon_started', 'daemon_stopping')
    QUALIFY event = 'daemon_started' AND lag(event) OVER (ORDER BY position) = 'daemon_started'
) d, raw_agents a
WHERE coalesce(a.transport, 'sdk') <> 'tmux' AND a.gone_at IS NULL;

-- A claim has no time but that of the comment which it adds.
CREATE TABLE claims AS
WITH held AS (
    SELECT id, assigned_agent, arg_max(title, version) AS title, any_value(created_by) AS created_by,
           any_value(place) AS place,
           min(from_epoch(updated_at)) AS first_updated_at, max(from_epoch(updated_at)) AS updated_at,
           max(version) AS version
    FROM raw_tasks_history WHERE status = 'in_progress' AND assigned_agent <> '' GROUP BY id, assigned_agent
),
said AS (
    SELECT task_id AS id, max(from_epoch(created_at)) AS commented_at, author AS assigned_agent,
           max(from_epoch(created_at)) FILTER (content LIKE 'Claimed and started%') AS claimed_at
    FROM raw_comments WHERE by_now(from_epoch(created_at)) GROUP BY ALL
)
SELECT h.assigned_agent AS agent, 'task' AS kind, h.id::VARCHAR AS ref, h.title, h.created_by AS requester,
       coalesce(s.claimed_at, h.first_updated_at) AS claimed_at, greatest(s.commented_at, h.updated_at) AS touched_at,
       CASE WHEN later.version IS NOT NULL THEN coalesce(from_epoch(later.updated_at), later.seen_at) END
                AS released_at,
       'sweeper release ' || say_word(h.assigned_agent) || ' ' || h.id || ' --act' AS release_fix,
       cite(h.place, coalesce(s.claimed_at, h.first_updated_at),
            h.title || ' (in_progress, assigned to ' || h.assigned_agent || ')') AS evidence
FROM held h LEFT JOIN said s USING (id, assigned_agent)
ASOF LEFT JOIN raw_tasks_history later ON later.id = h.id AND later.version > h.version;
