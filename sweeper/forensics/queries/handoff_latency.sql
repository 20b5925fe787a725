-- The seconds from sending a message until a turn took it in, and until that work ended, for each pair.
SELECT host, sender, agent,
       count(*) AS sent,
       count(delivered_at) AS delivered,
       round(median(greatest(epoch(delivered_at - sent_at), 0)) FILTER (delivered_at IS NOT NULL), 1) AS median_s,
       round(max(epoch(delivered_at - sent_at)), 1) AS worst_s,
       round(median(epoch(done_at - sent_at)), 1) AS median_done_s
FROM messages
WHERE purpose IN ('work', 'reply') AND sent_at BETWEEN $since AND $until
GROUP BY host, sender, agent_id, agent
ORDER BY worst_s DESC NULLS LAST, host, sender, agent;
