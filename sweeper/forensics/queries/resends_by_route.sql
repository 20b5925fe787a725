-- How sweeper's own re-sends fared on each route.
SELECT host, route, status, count(*) AS tries,
       round(median(epoch(confirmed_at - created_at)), 1) AS median_confirm_s, max(created_at) AS last_at
FROM actions
WHERE created_at BETWEEN $since AND $until
GROUP BY ALL
ORDER BY ALL;
