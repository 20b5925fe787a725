-- The record of work. It alone says whether work is lost, and whether that is certain.

-- What has been done about a loss, by people and by sweeper.
CREATE TABLE responses AS
WITH own_work AS (SELECT work_id FROM typed_prompts UNION ALL SELECT wake_id FROM main.wakes WHERE source IS NULL),
closed AS (
    SELECT work_id, 1 AS rank, 'closed' AS stage, c.closed_at AS since, c.note
    FROM facts.closings c JOIN pieces p ON work_id = c.item_id AND p.given_at <= c.up_to
    JOIN standings s USING (work_id) LEFT JOIN doubts USING (work_id)
    -- To resolve a suspicion says nothing of a loss that is proven later.
    WHERE p.fate = 'taken_up' AND p.done_at = c.closed_at
       OR (s.stage NOT IN ('done', 'recovered') AND (c.certain OR NOT (s.cut_off AND s.failed AND doubt IS NULL)))
),
decided AS (
    SELECT l.work_id, 2, 'withdrawn', p.given_at, 'sweeper asked ' || l.sender || ', who then wrote to the agent anew'
    FROM losses l JOIN facts.questions q ON q.item_id = l.work_id AND q.asked_at >= l.given_at
    JOIN main.markers k ON k.agent_id = l.sender_id AND ref_in(k.marker) = marker_ref(q.key)
    JOIN pieces p ON p.agent_id = l.agent_id AND p.sender_id = l.sender_id
    WHERE p.given_at BETWEEN k.delivered_at - INTERVAL 1 SECOND AND coalesce(k.ended_at, 'infinity')
      -- To repeat one piece says nothing of the others that it was asked about.
      AND NOT EXISTS (FROM main.messages m JOIN main.messages o USING (agent_id, sender)
                      SEMI JOIN facts.questions ON item_id = o.message_id
                      WHERE m.message_id = p.work_id AND o.message_id <> l.work_id AND squash(m.body) = squash(o.body))
),
-- The newest of equal texts stands for the others.
called_off AS (
    SELECT work_id, 2, 'withdrawn', max(sent_at) OVER equal, 'its sender sent it again, and that copy was stopped or cancelled'
    FROM equal_texts JOIN standings ON work_id = message_id
    WINDOW equal AS (PARTITION BY series)
    QUALIFY stage = 'repeated' AND arg_max(stage, sent_at) OVER equal IN ('stopped', 'withdrawn')
),
-- Someone at the keyboard has seen the failure for themselves.
went_on AS (
    SELECT l.work_id, 2, 'withdrawn', p.given_at, 'its turn did not finish, and its sender went on in the same session'
    FROM losses l JOIN sequels s USING (work_id)
    JOIN (SELECT work_id, agent_id, turn_id FROM typed_prompts
          UNION ALL SELECT message_id, agent_id, turn_id FROM main.deliveries) d
        ON d.agent_id = s.agent_id AND d.turn_id = s.turn_id
    JOIN pieces p ON p.work_id = d.work_id
    WHERE (l.kind = 'prompt' OR l.work_id IN (FROM own_work)) AND p.kind = 'prompt' AND p.given_at > l.failed_at
      AND l.fleet_doubt IS DISTINCT FROM 'none'
      AND (p.sender = l.sender OR 'user' IN (p.sender, l.sender))  -- others in a chat do not speak for its sender
),
left_behind AS (
    SELECT work_id, 2, 'withdrawn', left_at, 'its turn did not finish, and a person ' || how
    FROM standings JOIN pieces p USING (work_id) SEMI JOIN own_work USING (work_id)
    JOIN main.turns t ON t.agent_id = p.agent_id AND t.turn_id = p.first_turn_id
    JOIN (SELECT session_id, exited_at AS left_at, 'ended the session' AS how FROM owned_sessions
          UNION ALL
          SELECT session_id, max(taken_at), 'went on in the same session'
          FROM typed_prompts JOIN main.turns USING (agent_id, turn_id) GROUP BY ALL) s ON s.session_id = t.session_id
    WHERE left_at > CASE stage WHEN 'empty' THEN t.last_at ELSE t.started_at END
      AND (stage = 'empty' OR (stage IN ('died', 'silent', 'running') AND how = 'ended the session'))
),
replaced AS (
    SELECT work_id, 3, 'replaced', replaced_at, note || '; a later fire was delivered'
    FROM standings JOIN pieces USING (work_id) WHERE cut_off AND replaced_at IS NOT NULL
),
resent AS (
    SELECT work_id, 4, 'resent', l.since, l.note
    FROM (FROM facts.sends QUALIFY row_number() OVER (PARTITION BY item_id ORDER BY created_at DESC, rowid DESC) = 1) s
    JOIN standings l ON work_id = s.item_id JOIN pieces p USING (work_id) JOIN thresholds t ON t.agent_id = p.agent_id
    WHERE cut_off AND s.status IN ('intended', 'sent', 'unknown') AND s.created_at >= greatest(p.given_at, l.since)
      AND s.created_at >= sweep_now() - t.confirm_within AND NOT is_ahead(s.created_at) AND s.met_503 IS NOT TRUE
)
FROM (FROM closed UNION ALL FROM decided UNION ALL FROM went_on UNION ALL FROM left_behind UNION ALL FROM replaced
      UNION ALL FROM called_off UNION ALL FROM resent)
QUALIFY row_number() OVER (PARTITION BY work_id ORDER BY rank, since, note) = 1;

CREATE TABLE main.work AS
WITH judged AS (
    SELECT s.* REPLACE (coalesce(r.stage, s.stage) AS stage, coalesce(r.since, s.since) AS since,
                        coalesce(r.note, s.note) AS note,
                        CASE WHEN r.stage = 'resent' THEN 'the re-send' WHEN r.stage IS NULL THEN waits_on END AS waits_on),
           CASE WHEN coalesce(r.stage, s.stage) IN ('done', 'recovered', 'closed') OR answered THEN 'done'
                WHEN coalesce(r.stage, s.stage) IN ('withdrawn', 'stopped') THEN 'withdrawn'
                WHEN cut_off AND r.stage IS DISTINCT FROM 'resent' THEN 'lost'
                WHEN coalesce(r.stage, s.stage) IN ('running', 'received', 'delegated') THEN 'running'
                ELSE 'waiting' END AS state
    FROM standings s LEFT JOIN responses r USING (work_id)
)
SELECT work_id, p.kind, p.agent_id, a.agent, g.source, g.ref, p.sender, p.sender_id, g.text, p.given_at,
       state, stage, coalesce(j.since, p.given_at) AS since, j.note,
       state IN ('waiting', 'running', 'lost') AND stage NOT IN ('replaced', 'repeated', 'received', 'unseen')
           AND NOT coalesce(p.outdated, false) AS awaited,
       loss, lost_at, failed, failed AND d.doubt IS NULL AS proven, d.doubt, d.doubt_note,
       j.waits_on, j.until, q.behind, p.first_turn_id, p.last_turn_id,
       g.evidence, j.state_evidence, d.doubt_evidence
FROM judged j JOIN pieces p USING (work_id) JOIN giving g USING (work_id) JOIN roster a ON a.agent_id = p.agent_id
LEFT JOIN doubts d USING (work_id) LEFT JOIN queued_behind q USING (work_id);
