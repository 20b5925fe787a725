/*
id = "unanswered_request"
severity = "warning"
meaning = """
An agent took in something that its fleet marks as a request, and that turn completed. An hour later the agent is idle
and has sent the one who asked no word, so nothing will come unless somebody acts. Agents that wait on each other are one
incident.
"""
look_alikes = [
  "A message that is not marked as a request. It may need no answer.",
  "A request that was answered by a way that the fleet does not record, such as a commit. That is why it is only a suspicion.",
  "An agent that is still at work, or that has passed the work on and is waiting for it.",
]
advice = """
Read the end of the turn that had the request: the answer is often there, and was never sent. Tell the agent to send it.

If agents wait on each other, tell one of them to go first. If no answer is needed, close the request with `sweeper done`.
"""
resolution = "The request was answered or closed."
needs = ["messages"]
follows_work = true

[settings]
answer_within = { default = "1h", about = "How long after its turn a request may go without a word back" }
*/

CREATE TABLE silences AS FROM work JOIN settings USING (agent_id) WHERE stage = 'unreplied' AND enabled;

-- An agent that owes an answer and waits for one is tied to the agent that it waits on.
CREATE TABLE groups AS
WITH RECURSIVE ties AS (
    SELECT unnest([agent_id, sender_id]) AS agent_id, unnest([sender_id, agent_id]) AS other_id
    FROM silences WHERE sender_id IN (SELECT agent_id FROM silences)
),
reached AS (
    SELECT agent_id, agent_id AS member_id FROM silences
    UNION
    SELECT r.agent_id, t.other_id FROM reached r JOIN ties t ON t.agent_id = r.member_id
)
SELECT agent_id, min(member_id) AS key FROM reached GROUP BY ALL;

CREATE TABLE items AS
SELECT key, work_id AS id, agent_id, text, sender, given_at AS "time", note FROM silences JOIN groups USING (agent_id);

CREATE TABLE findings AS
SELECT key, key AS agent_id, false AS proven, min(since) AS since, max(since) AS last_at,
       CASE WHEN count(DISTINCT s.agent_id) = 1
                THEN any_value(agent) || ' has not answered ' || counted(count(*), 'request') || ' from '
                     || say_few(list(sender))
            WHEN list_has_all(list(sender_id), list(s.agent_id))
                THEN say_few(list(agent)) || ' are waiting on each other'
            ELSE say_few(list(agent)) || ' have not answered a chain of ' || counted(count(*), 'request') END AS title,
       'The turn that had it completed, so nothing is re-sent. Only a person can tell whether an answer is still owed.'
           AS reason,
       [{label: 'Waiting', value: say_names(list(sender || ' on ' || agent))},
        {label: 'Asked', value: say_time(min(given_at))},
        {label: 'Silent since', value: say_time(max(since))}] AS facts
FROM silences s JOIN groups USING (agent_id) GROUP BY key;

CREATE TABLE proofs AS
SELECT key, evidence, sender || ' asked ' || agent AS note FROM silences JOIN groups USING (agent_id)
UNION ALL
SELECT key, t.last_evidence, 'The end of the turn that had it'
FROM silences s JOIN groups USING (agent_id) JOIN turns t ON t.agent_id = s.agent_id AND t.ended_at = s.since;
