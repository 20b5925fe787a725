-- Each fire, as a page shows it. Silence alone is never drawn as a loss.

CREATE VIEW fires AS
SELECT w.agent_id, w.agent, w.wake_id, w.series, coalesce(w.schedule, w.series) AS schedule, w.fired_at,
       CASE WHEN w.delivered THEN 'delivered'
            WHEN w.resend_outcome = 'completed' THEN 'resent'
            WHEN w.withdrawn OR a.disabled_since <= w.fired_at THEN 'unwanted'
            WHEN u.wake_id IS NULL OR w.in_doubt OR w.fired_at > sweep_now() - INTERVAL 5 MINUTES THEN 'unknown'
            WHEN w.outcome IN ('dropped', 'parked', 'abandoned', 'missed') THEN 'lost'
            -- A wake that failed can still run, and one that is pending may be waiting for a turn to end.
            WHEN u.witnessed AND (w.failure IS NOT NULL OR w.outcome = 'failed' OR NOT a.busy) THEN 'lost'
            ELSE 'unknown' END AS state
FROM wakes w JOIN agents a USING (agent_id) LEFT JOIN undelivered_wakes u USING (wake_id);
