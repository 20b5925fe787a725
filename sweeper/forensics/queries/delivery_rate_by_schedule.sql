-- How many fires of each schedule reached their agent, worst first.
SELECT host, agent, schedule,
       count(*) AS fires,
       count(*) FILTER (delivered) AS delivered,
       round(100 * avg(delivered::INTEGER), 1) AS percent,
       max(fired_at) FILTER (delivered) AS last_delivered_at
FROM wakes
WHERE fired_at BETWEEN $since AND $until
GROUP BY host, agent, schedule, series
ORDER BY percent, fires DESC, host, agent, schedule;
