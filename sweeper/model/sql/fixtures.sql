-- What stands between a message and its agent: claims, waits for a person, bridges and daemons.

CREATE TABLE main.claims AS
SELECT source || '/' || agent AS agent_id, agent, source, concat_ws('/', source, agent, kind, ref) AS claim_id, kind,
       ref, title, requester, claimed_at, if_by_now(touched_at) AS touched_at, if_by_now(released_at) AS released_at,
       release_fix, agent_id || '/message/' || message_ref AS message_id, frees_at, owner,
       CASE WHEN by_now(owner_gone_at) THEN owner_gone END AS owner_gone, if_by_now(owner_gone_at) AS owner_gone_at,
       evidence, owner_evidence
FROM facts.claims WHERE by_now(claimed_at);

CREATE TABLE main.waits AS
SELECT source || '/' || agent AS agent_id, agent, source, concat_ws('/', source, agent, 'wait', ref) AS wait_id, kind,
       text, since, if_by_now(ended_at) AS ended_at, evidence
FROM facts.waits WHERE by_now(since)
UNION ALL
SELECT agent_id, agent, coalesce(source, r.fleet),
       concat_ws('/', agent_id, 'dialog', coalesce(session_id, p.evidence.locator)), 'dialog',
       detail, coalesce(since, sweep_now()), NULL, p.evidence
FROM facts.presence p JOIN roster r USING (agent_id)
LEFT JOIN (SELECT agent_id, session_id, source FROM main.sessions) USING (agent_id, session_id)
-- A fleet that records the question itself says it better.
WHERE state = 'waiting' AND NOT EXISTS (FROM facts.waits w
                                        WHERE w.source || '/' || w.agent = p.agent_id AND w.ended_at IS NULL)
QUALIFY row_number() OVER (PARTITION BY agent_id, session_id, p.evidence.locator ORDER BY since) = 1;

CREATE TABLE main.presence AS SELECT agent_id, agent, p.* EXCLUDE (agent_id)
FROM facts.presence p JOIN roster USING (agent_id);

CREATE TABLE main.bridges AS SELECT source || '/' || agent AS agent_id, * FROM facts.bridges;

CREATE TABLE main.daemons AS FROM facts.daemons WHERE is_live();
CREATE TABLE main.peers AS FROM facts.peers WHERE is_live();
