-- What `work` says of each piece in `chosen`. Tasks, and messages and prompts that nobody waits on, are not in it.

WITH tasks AS (
    SELECT host, claim_id AS id, released_at AS since,
           CASE WHEN released_at IS NULL THEN 'waiting' ELSE 'done' END AS state,
           CASE WHEN released_at IS NULL THEN 'claimed' ELSE 'released' END AS stage,
           CASE WHEN released_at IS NOT NULL THEN 'its claim ended'
                ELSE concat('it has been held for ', say_span(now - claimed_at), ' by ', a.agent,
                            ', which is ' || hindrance) END AS note,
           CASE WHEN released_at IS NULL THEN a.agent END AS waits_on
    FROM claims JOIN agents a USING (host, agent_id) JOIN (SELECT host, now FROM hosts) USING (host)
    WHERE kind = 'task'
),
not_work AS (
    SELECT c.host, c.id, t.turn_id IS NOT NULL OR m.deliveries > 0 AS arrived,
           CASE WHEN arrived THEN 'done' ELSE 'waiting' END AS state,
           CASE WHEN t.outcome = 'completed' THEN 'done' WHEN t.outcome = 'open' THEN 'running'
                WHEN arrived THEN 'received' WHEN m.unread THEN 'queued' ELSE 'unseen' END AS stage,
           'nobody waits on it, so it is not work. ' || CASE
               WHEN arrived THEN concat('A turn took it in', ', and ' || t.ending)
               WHEN m.unread THEN 'It is unread' ELSE 'No turn shows it' END AS note
    FROM (FROM chosen WHERE kind <> 'task') c ANTI JOIN work w ON w.host = c.host AND w.work_id = c.id
    LEFT JOIN asked m ON m.host = c.host AND m.message_id = c.id
    LEFT JOIN tries t ON t.host = c.host AND t.id = c.id
    QUALIFY row_number() OVER (PARTITION BY c.host, c.id ORDER BY t.outcome = 'completed' DESC, t.started_at DESC) = 1
),
verdicts AS (
    SELECT host, work_id AS id, true AS is_work, state, stage, note, since, proven, doubt, doubt_note, waits_on, until
    FROM work
    UNION ALL BY NAME FROM tasks
    UNION ALL BY NAME SELECT * EXCLUDE (arrived) FROM not_work
),
copied AS (SELECT host, id, sum(deliveries)::BIGINT AS deliveries FROM copies WHERE equal GROUP BY ALL)
SELECT v.* REPLACE (coalesce(is_work, false) AS is_work), list_filter([
           CASE WHEN m.deliveries > 1 THEN 'It was delivered ' || m.deliveries || ' times.'
                WHEN stage = 'done' AND k.deliveries > 0
                    THEN 'The same text was delivered ' || m.deliveries + k.deliveries || ' times.' END,
           CASE WHEN m.fate = 'taken_up' AND m.held IS NOT NULL AND stage <> 'closed'
                THEN 'A copy has already completed, so it is about to arrive twice.' END,
           CASE WHEN f.delivered_at IS NOT NULL AND f.outcome IN ('failed', 'dropped', 'parked', 'abandoned', 'missed')
                THEN 'It arrived although the fleet''s record says: ' || f.outcome || '.' END,
           CASE WHEN state = 'lost' AND f.replay_row IS NOT NULL
                THEN 'The fleet still has its row, and may replay it.' END
       ], lambda aside: aside IS NOT NULL) AS asides
FROM (FROM verdicts SEMI JOIN chosen USING (host, id)) v
LEFT JOIN asked m ON m.host = v.host AND m.message_id = v.id
LEFT JOIN wakes f ON f.host = v.host AND f.wake_id = v.id
LEFT JOIN copied k ON k.host = v.host AND k.id = v.id;
