-- The pieces of work that $text names, or holds as a phrase.

WITH pieces AS NOT MATERIALIZED (
    SELECT host, agent_id, 'message' AS kind, message_id AS id, ref, sender, sent_at AS "time", body AS text,
           [message_id, ref, held_ref] || other_refs AS ids
    FROM messages
    UNION ALL
    SELECT host, agent_id, 'wake', wake_id, schedule_id, schedule, fired_at, prompt, [wake_id, series, schedule]
    FROM wakes
    UNION ALL
    SELECT host, agent_id, 'task', claim_id, ref, requester, claimed_at, title, [claim_id, 'task ' || ref]
    FROM claims WHERE kind = 'task'
    UNION ALL
    SELECT host, agent_id, kind, work_id, ref, sender, given_at, text, [ref] FROM bare_work
    UNION ALL
    SELECT host, agent_id, 'prompt', concat_ws('/', agent_id, 'turn', turn_id) AS id, NULL, NULL, taken_at, text, []
    FROM bare_prompts p WHERE NOT EXISTS (FROM work w WHERE w.host = p.host AND w.work_id = id)
),
carried AS (
    SELECT host, agent_id, turn_id, message_id AS id FROM deliveries
    UNION ALL SELECT host, agent_id, turn_id, wake_id FROM wakes
    UNION ALL SELECT host, agent_id, first_turn_id, work_id FROM bare_work
    UNION ALL SELECT host, agent_id, turn_id, concat_ws('/', agent_id, 'turn', turn_id) FROM turns
),
named AS (
    SELECT host, id FROM carried SEMI JOIN (FROM turns WHERE turn_id = $text OR session_id = $text) USING (host, agent_id, turn_id)
    UNION SELECT host, message_id FROM claims WHERE claim_id = $text
    UNION SELECT host, work_id FROM work WHERE length($text) = 12 AND marker_ref(work_id) = $text
    UNION SELECT host, item_id FROM actions WHERE send_id = $text OR marker = trim($text, '[]')
    UNION SELECT host, unnest(items).id FROM incidents
          WHERE length($text) >= 6 AND starts_with(incident_id, lower($text))
    UNION SELECT d.host, message_id
          FROM waits w JOIN turns t USING (host, agent_id) JOIN deliveries d USING (host, agent_id, turn_id)
          WHERE (wait_id = $text OR ends_with(wait_id, '/wait/' || $text))
            AND w.since BETWEEN t.started_at AND coalesce(t.ended_at, 'infinity')
),
-- Few pieces are left after this, which keeps the joins below small.
hits AS MATERIALIZED (
    SELECT p.* EXCLUDE (ids),
           (n.id IS NOT NULL OR id = $text OR list_contains(ids, $text)) IS TRUE AND NOT $phrase_only AS by_id
    FROM pieces p LEFT JOIN (SELECT DISTINCT * FROM named) n USING (host, id)
    WHERE by_id OR contains(lower(squash(p.text)), lower(squash($text)))
),
their_work AS (SELECT host, work_id AS id, kind AS work_kind, state FROM work WHERE work_id IN (SELECT id FROM hits)),
matches AS (
    SELECT p.* EXCLUDE (by_id), a.agent, work_kind,
           coalesce(state IN ('waiting', 'running', 'lost'), false)
               OR id IN (SELECT claim_id FROM claims WHERE released_at IS NULL) AS unfinished,
           a.title, by_id
    FROM hits p JOIN agents a USING (host, agent_id) LEFT JOIN their_work USING (host, id)
    WHERE ($agents IS NULL OR list_contains($agents, host || '/' || agent_id))
      AND coalesce(p."time" BETWEEN $since AND $until, true)
    QUALIFY row_number() OVER (PARTITION BY host, id ORDER BY p."time") = 1
)
-- An id such as 4 is in a great many texts, so what it names is all that is wanted.
SELECT *, count(*) OVER () AS matched
FROM (FROM matches QUALIFY by_id = bool_or(by_id) OVER ())
ORDER BY unfinished DESC, "time" DESC, host, id
LIMIT $most;
