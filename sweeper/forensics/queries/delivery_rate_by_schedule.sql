-- How many fires of each schedule reached their agent and were not lost in their turn, worst first.
WITH fires AS (
    SELECT host, f.agent, schedule, series, fired_at, f.delivered AND loss IS NULL AS came_through,
           coalesce(failed AND loss = 'died', false) AS turn_died
    FROM wakes f JOIN (SELECT host, work_id AS wake_id, loss, failed FROM work) USING (host, wake_id)
    WHERE fired_at BETWEEN $since AND $until
)
SELECT host, agent, schedule,
       count(*) AS fires,
       count(*) FILTER (came_through) AS delivered,
       round(100 * avg(came_through::INTEGER), 1) AS percent,
       max(fired_at) FILTER (came_through) AS last_delivered_at,
       count(*) FILTER (turn_died) AS died
FROM fires
GROUP BY host, agent, schedule, series
ORDER BY percent, fires DESC, host, agent, schedule;
