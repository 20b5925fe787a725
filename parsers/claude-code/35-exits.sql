-- The sessions that a person ended on purpose.
-- only if: SELECT 1 FROM raw_typed UNION ALL SELECT 1 FROM raw_rows WHERE type = 'cost-state' OR text LIKE '<command-%'

INSERT INTO exits
SELECT session, from_epoch_ms(ms), rtrim(command) = '/clear' FROM raw_typed
WHERE rtrim(command) IN ('/exit', '/quit', '/clear') AND by_now(from_epoch_ms(ms))
UNION ALL
SELECT session_id, taken_at, text = '/clear' FROM intakes WHERE text IN ('/exit', '/quit', '/clear')
UNION ALL
-- A hang-up writes the same last row as Ctrl-C does. So that row counts only after a failure that a person could see.
SELECT session_id, t.last_at + INTERVAL 1 MILLISECOND, false
FROM (FROM raw_rows WHERE type = 'cost-state') r JOIN session_files USING (file_id)
ASOF JOIN turns t USING (session_id, position)
WHERE t.outcome = 'failed' AND t.position IN (SELECT position FROM raw_rows WHERE prompt_source IN ('typed', 'queued'));

UPDATE sessions SET exited_at = e.exited_at
FROM (SELECT session_id, max(exited_at) AS exited_at FROM exits GROUP BY ALL) e
WHERE e.session_id = sessions.session_id;

UPDATE turns SET outcome = 'stopped' FROM exits e
WHERE e.session_id = turns.session_id AND outcome = 'died' AND exited_at BETWEEN started_at AND ended_at
  AND sequel_evidence.excerpt = 'the CLI shut down';
