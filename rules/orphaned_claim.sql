/*
id = "orphaned_claim"
severity = "warning"
meaning = """
A task is claimed by an agent that is gone or has shown no life for a long time. Nobody else will pick it up, since a
claim has no lease.
"""
look_alikes = [
  "A task that takes days, whose holder still has turns or leaves comments.",
  "A holder that restarted: a claim is meant to outlive that.",
  "A task that a person holds.",
]
advice = """
Ask the holder for the task's state, or release the claim so that another agent can take it. sweeper never releases one itself.
"""
resolution = "The claim was released, or its holder is back at work."

[settings]
idle = { default = "24h", about = "How long a holder may go without a turn or a comment" }
*/

CREATE TABLE orphans AS
SELECT c.*, a.disabled_since, a.evidence AS agent_evidence, greatest(c.claimed_at, c.touched_at, a.last_active_at) AS last_life_at
FROM claims c JOIN agents a USING (agent_id) JOIN settings s USING (agent_id)
WHERE c.kind = 'task' AND c.released_at IS NULL AND a.registered
  AND (a.disabled_since IS NOT NULL OR last_life_at <= sweep_now() - s.idle);

CREATE TABLE items AS
SELECT agent_id AS key, claim_id AS id, 'claim' AS kind, title AS text, requester AS sender, claimed_at AS "time",
       'task #' || ref || ' is still in progress' AS note
FROM orphans;

CREATE TABLE findings AS
SELECT agent_id AS key, agent_id, count(disabled_since) > 0 AS proven, coalesce(min(disabled_since), max(last_life_at)) AS since,
       any_value(agent) || ' holds ' || counted(count(*), 'task') || ' and '
           || CASE WHEN proven THEN 'is disabled' ELSE 'has shown no life for ' || say_span(sweep_now() - max(last_life_at)) END AS title,
       'Whether to release a claim is for a person to say.' AS reason,
       [{label: 'Waiting', value: say_names(list(requester))},
        {label: 'Last sign of life', value: say_time(max(last_life_at))},
        {label: 'To release', value: string_agg(release_fix, '; ' ORDER BY claimed_at)}] AS facts
FROM orphans GROUP BY agent_id;

CREATE TABLE proofs AS
SELECT agent_id AS key, evidence, 'The claim' AS note FROM orphans
UNION ALL SELECT agent_id, agent_evidence, 'Its holder is disabled' FROM orphans WHERE disabled_since IS NOT NULL;
