-- Each fire, as a page shows it. It is lost where `work` says so, proven or not. One whose turn died or failed is lost
-- though it arrived, and stays so when a person closes it or switches its schedule off.

CREATE VIEW fires AS
SELECT w.agent_id, w.agent, f.wake_id, f.series, coalesce(f.schedule, f.series) AS schedule, f.fired_at,
       CASE WHEN stage = 'recovered' OR (w.state = 'running' AND loss IS NOT NULL) THEN 'resent'
            WHEN failed AND loss = 'died' THEN 'lost'
            WHEN stage IN ('withdrawn', 'closed') THEN 'unwanted'
            WHEN failed OR w.state = 'lost' THEN 'lost'
            WHEN f.delivered AND loss IS NULL THEN 'delivered'
            ELSE 'unknown' END AS state
FROM main.work w JOIN wakes f ON f.wake_id = work_id;
