-- A session has no transcript until its first prompt, so one with no whole line was emptied before sweeper first read
-- it. That is known only of 2.1 and later. A file that is only a second old may be about to get its line.
INSERT INTO problems BY NAME
SELECT file || ': is empty or zeroed, so lost work there would go unseen; restore it, or move it away' AS problem
FROM raw_rows
WHERE bad AND line = 0 AND present
  AND coalesce(written_before > sweep_now() - INTERVAL 7 DAYS AND abs(epoch(sweep_now() - written_before)) > 1, true)
  AND NOT EXISTS (FROM sessions WHERE regexp_matches(version, '^([01]|2\.0)\.'));
