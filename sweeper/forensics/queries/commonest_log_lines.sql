-- The commonest kinds of line in the fleets' logs, with numbers left out. It reads the logs themselves.
SELECT host, source, regexp_replace(left(text, 120), '[0-9a-f]{8,}|\d+', '#', 'g') AS shape, count(*) AS lines
FROM log_lines
WHERE trim(text) <> ''
GROUP BY ALL
ORDER BY lines DESC, host, source, shape
LIMIT 50;
