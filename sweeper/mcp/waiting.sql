-- What the agent $1, named $2, has asked of others since $3: what is still awaited first, and then the newest.
SELECT * EXCLUDE (awaited) FROM (
    SELECT marker_ref(work_id) AS id, kind, agent, given_at AS "time", text, state, stage, note, doubt, awaited
    FROM work WHERE sender_id = $1 AND agent_id <> $1 AND (given_at >= $3 OR awaited)
    UNION ALL
    SELECT c.claim_id, 'task', a.agent, c.claimed_at, c.title, 'running', 'claimed', NULL, NULL, true
    FROM claims c JOIN agents a USING (agent_id)
    -- Another fleet may have an agent of the same name.
    SEMI JOIN agents asker ON asker.agent_id = $1 AND asker.fleet = a.fleet
    WHERE c.kind = 'task' AND c.released_at IS NULL AND c.requester = $2 AND c.agent_id <> $1
)
ORDER BY awaited DESC, "time" DESC, id;
