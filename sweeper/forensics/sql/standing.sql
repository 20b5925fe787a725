-- What a verdict on each piece of work in `chosen` rests on. The columns are the fields of `Standing`.

WITH work AS (
    SELECT host, message_id AS id, source IS NOT NULL AS stored, fate, handover, handover_note AS note, unread, held,
           waits_for, due_at, untraced, in_doubt, withdrawn, done_at, retry_at, queued_turn_id, deliveries, sender
    FROM asked
    UNION ALL BY NAME
    SELECT c.host, c.id, outcome AS handover, replace(failure, '_', ' ') AS note, in_doubt, withdrawn, replaced_at,
           replay_row IS NOT NULL AS unread, (delivered_at IS NOT NULL)::BIGINT AS deliveries,
           CASE resend_outcome WHEN 'completed' THEN 'taken_up' END AS fate
    FROM chosen c JOIN wakes w ON w.host = c.host AND w.wake_id = c.id
),
tried AS (
    SELECT host, id, {
               outcome: outcome, ending: ending, last_at: last_at, ended_at: ended_at, own: rank = 0,
               in_doubt: in_doubt, seen_working: coalesce(seen_as = 'working', false),
               superseded: superseded_at IS NOT NULL, empty: coalesce(outcome = 'completed' AND steps = 0, false)
           } AS try, delivered_at
    FROM tries
),
turns_of AS (
    SELECT host, id, list(try ORDER BY delivered_at) AS tries, max(delivered_at) AS last_delivered_at
    FROM tried GROUP BY ALL
),
copied AS (SELECT host, id, sum(deliveries)::BIGINT AS deliveries FROM copies WHERE equal GROUP BY ALL),
resent AS (
    SELECT host, item_id AS id, arg_max(status, created_at) AS resend, max(created_at) AS resent_at
    FROM actions JOIN hosts USING (host) WHERE live OR created_at <= now GROUP BY ALL
),
holds AS (
    SELECT k.host, c.id, {owner_gone: owner_gone, frees_at: frees_at, released_at: released_at} AS claim
    FROM claims k JOIN chosen c ON c.host = k.host AND c.id IN (k.message_id, k.claim_id)
    QUALIFY row_number() OVER (PARTITION BY k.host, c.id ORDER BY claimed_at DESC) = 1
),
asks AS (SELECT host, agent_id, arg_min(kind, since) AS asks FROM waits WHERE ended_at IS NULL GROUP BY ALL),
-- Being busy explains a wait only until a turn that began later has finished.
progress AS (
    SELECT host, agent_id, max(started_at) FILTER (outcome = 'completed') AS worked_at,
           arg_max(outcome, started_at) = 'failed' AS failed_last
    FROM turns GROUP BY ALL
)
SELECT c.host, c.id, c.kind, c."time" AS sent_at, h.now, h.live, w.fate, w.handover, w.note, w.held, w.waits_for,
       w.due_at, w.done_at, w.retry_at, w.replaced_at, k.claim, coalesce(w.deliveries, 0) AS deliveries,
       coalesce(w.unread, false) AS unread, coalesce(w.untraced, false) AS untraced,
       coalesce(w.in_doubt, false) AS in_doubt, coalesce(w.withdrawn, false) AS withdrawn,
       coalesce(turns_of.tries, []) AS tries, coalesce(copied.deliveries, 0) AS copies,
       resend, coalesce(last_delivered_at >= resent_at - INTERVAL 2 SECONDS, false) AS resend_arrived,
       EXISTS (FROM decisions d WHERE d.host = c.host AND d.item_id = c.id AND d.kind = 'done') AS closed,
       (SELECT arg_min(ending, started_at) FROM turn_ends t
        WHERE t.host = c.host AND t.agent_id = c.agent_id AND t.outcome = 'died'
          AND (t.turn_id = w.queued_turn_id OR c."time" BETWEEN t.started_at AND t.ended_at)) AS turn_ahead,
       coalesce(failed_last, false) AS last_turn_failed,
       coalesce(worked_at > c."time", false) AS passed_over,
       a.agent, a.registered, a.busy, a.passive, a.hindrance, a.error, a.idle_since, asks,
       coalesce(a.transcripts_since - INTERVAL 5 MINUTES <= c."time", false) AS witnessed,
       a.transcripts_since, coalesce(a.unreadable_at >= c."time", false) AS unreadable
FROM chosen c JOIN hosts h USING (host) JOIN agents a USING (host, agent_id)
LEFT JOIN work w USING (host, id) LEFT JOIN holds k USING (host, id)
LEFT JOIN turns_of USING (host, id) LEFT JOIN copied USING (host, id) LEFT JOIN resent USING (host, id)
LEFT JOIN asks USING (host, agent_id) LEFT JOIN progress USING (host, agent_id);
