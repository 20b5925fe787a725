-- What shows that each send arrived, and how the turn that took it in ended.
WITH seen AS (
    -- A marker from long before the send belongs to an earlier store that used the same ids.
    SELECT send_id, item_id, delivered_at, outcome, ended_at
    FROM facts.sends JOIN markers USING (agent_id, marker) WHERE delivered_at >= created_at - INTERVAL 1 MINUTE
    UNION ALL
    -- Only its start arrived. A turn that ran tools on that may have found the work by other means.
    SELECT send_id, item_id, delivered_at,
           CASE WHEN outcome IN ('died', 'failed') OR (outcome = 'completed' AND last_tool IS NULL) THEN 'cut_and_lost'
                WHEN outcome IN ('completed', 'stopped') THEN 'cut_and_worked' ELSE 'cut' END, ended_at
    FROM facts.sends s JOIN cut_markers USING (agent_id, marker) LEFT JOIN turns USING (agent_id, turn_id)
    WHERE delivered_at >= created_at - INTERVAL 1 MINUTE
    UNION ALL
    -- A queue row that was sent in place carries no marker, so it is the message itself that arrives.
    SELECT send_id, item_id, delivered_at, outcome, ended_at
    FROM facts.sends s JOIN deliveries d ON d.message_id = s.item_id
    LEFT JOIN turns t ON t.agent_id = d.agent_id AND t.turn_id = d.turn_id
    WHERE marker = '' AND d.whole AND delivered_at >= created_at - INTERVAL 1 MINUTE
)
FROM seen
QUALIFY row_number() OVER (
    PARTITION BY send_id, item_id
    ORDER BY coalesce(outcome LIKE 'cut%', false), outcome = 'completed' DESC, delivered_at DESC) = 1;
