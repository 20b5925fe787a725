-- Where the next window may begin. $1 is `lookback`.
WITH hours AS (
    SELECT sweep_now() - greatest(INTERVAL 24 HOURS, longest + INTERVAL 2 HOURS) AS recent FROM next.patience
),
-- The rules look back from a fleet's last event.
horizons AS (
    SELECT agent_id, least(believed_now(), max(last_event_at)) - $1 AS horizon
    FROM (SELECT agent_id, unnest(sources) AS source FROM main.agents) JOIN main.sources USING (source) GROUP BY ALL
),
-- No record is to be expected of what is replaced, received or unseen. What an open incident may list for good has no age limit.
unsettled AS (
    SELECT given_at AS begun_at FROM main.work LEFT JOIN horizons USING (agent_id)
    WHERE state IN ('waiting', 'running', 'lost') AND stage NOT IN ('replaced', 'received', 'unseen')
      AND (greatest(given_at, since, until) >= horizon OR stage IN ('blocked', 'claimed', 'orphaned'))
    UNION ALL SELECT given_at FROM next.requests JOIN horizons USING (agent_id) WHERE since >= horizon
    UNION ALL SELECT sent_at FROM main.messages WHERE held IS NOT NULL AND waits_for IS NULL
    UNION ALL SELECT fired_at FROM main.wakes JOIN horizons USING (agent_id) WHERE replay_row IS NOT NULL AND fired_at >= horizon
    UNION ALL SELECT started_at FROM main.turns JOIN horizons USING (agent_id)
              WHERE outcome = 'open' AND superseded_at IS NULL AND last_at >= horizon
),
cuts AS (
    SELECT least(min(begun_at), (FROM hours)) - INTERVAL 1 MINUTE AS cut
    FROM (FROM unsettled UNION ALL SELECT begun_at FROM next.spans WHERE ended_at >= (FROM hours))
    WHERE begun_at >= coalesce(window_cut(), '1970-01-02')
)
-- A turn's first rows may be a moment older than the turn.
SELECT cut, least(cut - INTERVAL 2 HOURS, min(begun_at) - INTERVAL 1 MINUTE) AS start
FROM cuts LEFT JOIN next.spans ON ended_at >= cut - INTERVAL 2 HOURS AND begun_at >= '1970-01-02' GROUP BY cut;
