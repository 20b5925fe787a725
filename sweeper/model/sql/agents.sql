-- Each agent's state now.

CREATE TABLE turn_summary AS
SELECT agent_id,
       max(last_at) AS last_turn_at,
       max(started_at) AS last_started_at,
       max(started_at) FILTER (outcome = 'completed') AS last_completed_started_at,
       max(ended_at) AS last_ended_at,
       arg_max(outcome, started_at) FILTER (outcome <> 'open') AS last_outcome,
       arg_max(error, started_at) FILTER (outcome = 'failed') AS last_error,
       arg_max_null(l.ends_at, started_at) FILTER (outcome <> 'open') AS last_limit_ends_at,
       -- An open turn that a newer session left behind half an hour ago would otherwise keep its agent busy for ever.
       max(last_at) FILTER (
           outcome = 'open' AND (superseded_at IS NULL OR last_at > sweep_now() - INTERVAL 30 MINUTES
                                 OR seen_as IS NOT NULL)
       ) AS open_turn_at,
       -- The death of a process has no time. The fleet still gets its two minutes to hand the work to the new session.
       max(superseded_at) FILTER (seen_as = 'died' AND superseded_at > sweep_now() - INTERVAL 2 MINUTES)
           AS respawned_at,
       max(next_started_at) FILTER (restart_cause = 'watchdog') AS back_from_watchdog_at
FROM main.turns LEFT JOIN facts.limits l USING (agent_id, turn_id) GROUP BY ALL;

CREATE TABLE restart_summary AS
SELECT agent_id,
       max(earliest) FILTER (cause = 'stop') AS stopped_at,
       arg_max({earliest: earliest, latest: latest, waited_s: waited_s}, position)
           FILTER (cause = 'watchdog') AS watchdog,
       count(*) FILTER (cause = 'watchdog' AND latest IS NULL) AS unbounded_watchdogs
FROM main.restarts GROUP BY ALL;

CREATE TABLE session_summary AS
SELECT agent_id, min(started_at) AS transcripts_since, max(unreadable_at) AS unreadable_at,
       list(DISTINCT source) AS sources
FROM main.sessions GROUP BY ALL;

CREATE TABLE main.agents AS
WITH sent AS (
    SELECT agent_id, max(sent_at) AS last_sent_at
    FROM (SELECT sender_id AS agent_id, sent_at FROM main.messages UNION ALL SELECT agent_id, last_active_at FROM carried.agents)
    GROUP BY ALL
),
blocked AS (SELECT agent_id, min(since) AS blocked_since FROM main.waits WHERE ended_at IS NULL GROUP BY ALL),
shared AS (SELECT DISTINCT unnest(agent_ids) AS agent_id FROM owned_sessions WHERE len(agent_ids) > 1),
-- An idle CLI, or a fleet that is listening, looks the same under a limit.
failing AS (
    SELECT agent_id, true AS is_failing FROM roster JOIN turn_summary USING (agent_id)
    WHERE last_outcome = 'failed' AND limit_over IS NOT TRUE
      AND coalesce(last_limit_ends_at > sweep_now(), ready IS NOT TRUE)
)
SELECT agent_id, agent, title, system, fleet,
       -- An agent that only an [[expect]] table names has no system, and no source.
       list_sort(list_distinct(coalesce(s.sources, []) || [CASE WHEN system IS NOT NULL THEN fleet END])) AS sources,
       registered, working_dir, disabled_since, watchdog_off_since,
       -- Sessions that may be another agent's leave holes in this one's story.
       CASE WHEN agent_id NOT IN (FROM shared) THEN transcripts_since END AS transcripts_since,
       coalesce(gives_receipts, false)
           OR (s.transcripts_since IS NOT NULL AND agent_id NOT IN (FROM shared)) AS witnessed,
       unreadable_at,
       greatest(if_by_now(r.last_active_at), last_turn_at, last_sent_at) AS last_active_at,
       coalesce(open_turn_at, respawned_at, r.busy_at, blocked_since) IS NOT NULL AS busy,
       greatest(open_turn_at, respawned_at, r.busy_at, blocked_since) AS busy_at,
       blocked_since,
       coalesce(passive, false) AS passive,
       coalesce(r.ready OR seen.ready, false) AND unreachable IS NULL AND disabled_since IS NULL
           AND is_failing IS NULL AS ready,
       CASE WHEN NOT busy THEN last_ended_at END AS idle_since,
       last_completed_started_at,
       CASE WHEN disabled_since IS NOT NULL THEN 'disabled'
            WHEN stopped_at >= coalesce(last_started_at, '-infinity') THEN 'stopped'
            WHEN unreachable IS NOT NULL THEN 'unreachable'
            WHEN is_failing THEN 'failing' END AS hindrance,
       CASE hindrance WHEN 'failing' THEN last_error WHEN 'unreachable' THEN unreachable END AS error,
       CASE WHEN limit_over IS NOT TRUE THEN last_limit_ends_at END AS limit_ends_at,
       CASE WHEN watchdog IS NOT NULL THEN
           least(coalesce(watchdog.latest, sweep_now()),
                 CASE WHEN back_from_watchdog_at >= watchdog.earliest AND unbounded_watchdogs <= 1
                          THEN back_from_watchdog_at END)
       END AS watchdog_restart_at,
       watchdog.waited_s AS watchdog_period_s,
       evidence
FROM roster r
LEFT JOIN turn_summary USING (agent_id)
LEFT JOIN restart_summary USING (agent_id)
LEFT JOIN session_summary s USING (agent_id)
LEFT JOIN sent USING (agent_id)
LEFT JOIN failing USING (agent_id)
LEFT JOIN (SELECT agent_id, bool_and(ready) AS ready FROM facts.presence GROUP BY ALL) seen USING (agent_id)
LEFT JOIN blocked USING (agent_id);

-- Where a transcript was deleted, or is kept elsewhere: between two sessions, or after the last, the agent was at work.
CREATE TABLE main.transcript_gaps AS
WITH between_sessions AS (
    SELECT agent_id, started_at, max(last_at) OVER in_order AS since, lead(started_at) OVER in_order AS next_at
    FROM main.sessions WINDOW in_order AS (PARTITION BY agent_id ORDER BY started_at)
    QUALIFY next_at IS DISTINCT FROM started_at
),
signs AS (
    SELECT sender_id AS agent_id, sent_at AS seen_at FROM main.messages
    UNION ALL FROM carried.signs
    UNION ALL
    -- To be handed a message is no work: a watcher marks it read whatever the session is doing.
    SELECT agent_id, last_active_at FROM main.agents a
    ANTI JOIN main.messages m ON m.agent_id = a.agent_id AND m.handed_at = a.last_active_at
)
SELECT s.agent_id, since, coalesce(next_at, max(seen_at)) AS until
FROM signs s ASOF JOIN between_sessions b ON b.agent_id = s.agent_id AND s.seen_at >= b.started_at
WHERE seen_at > since + INTERVAL 2 MINUTES AND s.agent_id NOT IN (SELECT agent_id FROM roster WHERE gives_receipts)
GROUP BY s.agent_id, since, next_at;

-- Fires that did not arrive, for the wake rules to divide between them. A streak ends at a delivered fire.
CREATE VIEW main.undelivered_wakes AS
SELECT w.*,
       w.failure IS NOT DISTINCT FROM 'no_receipt' AS no_receipt,
       -- A wake that may have run before the oldest transcript began has no witness. One that failed at once did not.
       a.transcripts_since IS NOT NULL AND NOT coalesce(a.unreadable_at >= w.fired_at, false)
           AND (w.fired_at >= a.transcripts_since - INTERVAL 1 HOUR OR no_receipt)
           AND (no_receipt OR NOT EXISTS (FROM main.transcript_gaps g WHERE g.agent_id = w.agent_id
                                          AND w.fired_at BETWEEN g.since AND g.until)) AS witnessed,
       CASE WHEN w.replaced_at IS NOT NULL THEN 'a later fire was delivered'
            WHEN a.disabled_since IS NOT NULL THEN 'the agent is disabled'
            WHEN w.withdrawn THEN 'it was withdrawn'
            WHEN w.one_shot AND w.resend_outcome = 'completed' THEN 'sweeper re-sent it' END AS excuse
FROM main.wakes w JOIN main.agents a USING (agent_id)
WHERE NOT w.delivered
  -- What the transcripts no longer reach back to cannot be judged.
  AND (a.transcripts_since IS NULL OR w.replaced_at IS NULL OR w.fired_at >= a.transcripts_since);
