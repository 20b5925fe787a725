-- What agent $1 has taken in since $2 and not finished, and what waits behind that. No rule has to have fired yet.
WITH work AS (FROM messages WHERE agent_id = $1 AND purpose NOT IN ('sweeper', 'automatic') AND sent_at >= $2),
in_hand AS (
    SELECT message_id, m.agent_id, sender, turn_id, t.next_started_at, m.in_doubt OR t.in_doubt AS in_doubt,
           CASE t.outcome WHEN 'open' THEN session_id END AS open_in,
           CASE t.outcome WHEN 'open' THEN 'the turn that had it has not finished'
                          WHEN 'failed' THEN 'the turn that had it ended in an API error'
                          ELSE 'the session died in the turn that had it' END AS note
    FROM work m JOIN turns t ON t.agent_id = m.agent_id AND t.turn_id = m.last_turn_id
    WHERE m.fate IN ('died', 'running')
)
SELECT message_id AS id, note, open_in,
       -- Anything said to the sender once the agent was back may be the result.
       in_doubt OR EXISTS (
           FROM messages r WHERE r.sender_id = h.agent_id AND r.agent = h.sender AND r.sent_at >= h.next_started_at
       ) AS doubtful
FROM in_hand h
UNION
SELECT m.message_id, 'it was queued behind a turn that has not finished, and was never shown', open_in, h.in_doubt
FROM work m JOIN in_hand h ON h.turn_id = m.queued_turn_id WHERE m.fate = 'unseen';
