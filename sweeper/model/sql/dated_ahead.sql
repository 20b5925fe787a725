-- What a fleet wrote under a clock that was ahead would seem to follow all that happens until that date. So each turn,
-- session and restart is moved back to the latest time at which it can have been. Work keeps its date, and is not sent.
-- only if: SELECT 1 WHERE came_back_at() IS NOT NULL OR EXISTS (FROM facts.turns WHERE is_live() AND is_ahead(started_at))

-- It was over before the session's next turn with a right date, and before sweeps saw the clock right again.
CREATE TABLE redated AS
SELECT turn, over_by + to_microseconds(CASE WHEN is_ahead(started_at) THEN row_number() OVER (ORDER BY started_at) ELSE 0 END)
           AS moment
FROM (
    SELECT rowid AS turn, started_at, last_at,
           least(came_back_at(), min(started_at) FILTER (NOT is_ahead(started_at)) OVER later) - INTERVAL 1 SECOND AS over_by
    FROM facts.turns
    WINDOW later AS (PARTITION BY source, session_id ORDER BY position, started_at
                     ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
)
WHERE is_ahead(greatest(started_at, last_at)) AND over_by IS NOT NULL;

UPDATE facts.turns t
SET started_at = CASE WHEN is_ahead(started_at) THEN moment ELSE started_at END,
    last_at = CASE WHEN is_ahead(last_at) THEN moment ELSE last_at END,
    ended_at = CASE WHEN is_ahead(ended_at) THEN moment ELSE ended_at END
FROM redated WHERE turn = t.rowid;

UPDATE facts.sessions SET started_at = came_back_at() WHERE is_ahead(started_at) AND came_back_at() IS NOT NULL;

-- With no earliest time, a restart proves no turn dead. A stop must still keep messages from its agent.
UPDATE facts.restarts SET earliest = CASE cause WHEN 'stop' THEN came_back_at() END, latest = came_back_at()
WHERE is_ahead(earliest) AND came_back_at() IS NOT NULL;
