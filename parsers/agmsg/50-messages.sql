-- What became of each message. "Read" means only that it was written to a pipe.

-- A bridge marks all that is unread as read, and then starts one turn with it.
CREATE TABLE batched AS
SELECT agent, ref, read_at, count(*) FILTER (opens) OVER (PARTITION BY agent ORDER BY read_at) AS batch
FROM (
    SELECT agent, ref, read_at,
           coalesce(read_at - lag(read_at) OVER (PARTITION BY agent ORDER BY read_at) > INTERVAL 1 SECOND, true)
               AS opens
    FROM stored WHERE read_at IS NOT NULL AND NOT adopted AND agent IN (SELECT agent FROM steps)
);

-- The log names no message. A wake-up is paired with the one batch that was read while its lines were written, and
-- failing that by order from the end. An agent that also reads its inbox by hand upsets the order, so such a pair is
-- sure only if the counts agree, and is no pair if the times forbid it.
CREATE TABLE carried AS
WITH wakeups AS (
    SELECT *, row_number() OVER (PARTITION BY agent ORDER BY position DESC) AS from_end,
           count(*) OVER (PARTITION BY agent) AS total,
           written_after - INTERVAL 1 SECOND AS earliest, next_evidence.latest AS latest
    FROM steps WHERE event = 'woke' AND next_event IN ('turn_started', 'handler_failed', 'server_closed')
),
batches AS (
    SELECT agent, batch, min(read_at) AS read_at,
           row_number() OVER (PARTITION BY agent ORDER BY batch DESC) AS from_end,
           count(*) OVER (PARTITION BY agent) AS total,
           lead(min(read_at)) OVER (PARTITION BY agent ORDER BY batch) AS next_at
    FROM batched GROUP BY agent, batch
),
by_time AS (
    SELECT w.agent, position, batch, true AS sure
    FROM wakeups w ASOF JOIN batches b ON b.agent = w.agent AND b.read_at >= w.earliest
    WHERE b.read_at <= latest AND coalesce(next_at > latest, true)
    QUALIFY count(*) OVER (PARTITION BY w.agent, batch) = 1
),
by_order AS (
    SELECT agent, position, batch, w.total = b.total AS sure
    FROM wakeups w JOIN batches b USING (agent, from_end)
    ANTI JOIN by_time USING (agent, position) ANTI JOIN by_time USING (agent, batch)
    -- Only this way round: a folder that is synced from elsewhere grows long after its lines were written.
    WHERE coalesce(b.read_at <= latest + INTERVAL 1 MINUTE, true)
      AND (sure OR agent NOT IN (SELECT agent FROM noticed))
)
SELECT agent, ref, next_event, next_detail, next_evidence, third_event, sure
FROM (FROM by_time UNION ALL FROM by_order) JOIN wakeups USING (agent, position) JOIN batched USING (agent, batch);

-- A message has no reply-to. Whoever opened a conversation is taken to be asking, and the other to be answering.
CREATE TABLE talk AS
WITH paired AS (
    SELECT *, list_sort([agent, sender]) AS pair,
           sent_at - lag(sent_at) OVER (PARTITION BY pair ORDER BY sent_at, seq) > INTERVAL 6 HOURS AS opens
    FROM stored
),
talks AS (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY pair ORDER BY sent_at, seq) AS talk FROM paired)
SELECT * EXCLUDE (pair, opens, talk),
       sender <> first_value(sender) OVER (PARTITION BY pair, talk ORDER BY sent_at, seq) AS is_reply
FROM talks;

CREATE TABLE answered AS
SELECT m.agent, m.ref FROM stored m
ASOF JOIN stored r ON r.sender = m.agent AND r.agent = m.sender
    AND r.sent_at >= CASE WHEN m.adopted THEN m.sent_at ELSE coalesce(m.read_at, m.sent_at) END
WHERE NOT m.unread AND NOT (m.adopted AND r.sent_at >= m.read_at) AND NOT m.hidden;

-- A turn that began and then failed, or lost its app-server. Only a word that is no instant ack shows the work done.
CREATE TABLE cut_short AS
SELECT agent, ref FROM stored m JOIN carried c USING (agent, ref)
WHERE next_event = 'turn_started' AND third_event IN ('turn_failed', 'server_closed') AND sure
  AND NOT is_letter(body)  -- a re-send that a turn took in has arrived
  AND NOT EXISTS (
      FROM stored r WHERE r.sender = m.agent AND r.agent = m.sender AND r.sent_at > m.read_at + INTERVAL 1 MINUTE);

-- Mail that was forced through to a name that is on no roster. A name that has ever sent or read anything, or been
-- a member, is a person's or a departed member's.
CREATE TABLE strangers AS
WITH rosters AS (
    SELECT coalesce(config ->> 'name', split_part(name, '/', 2)) AS team, config
    FROM (SELECT name, CASE WHEN json_valid(text) THEN text END::JSON AS config FROM raw_rosters_history)
),
known AS (
    SELECT role_of(team, unnest(list_concat(json_keys(config, 'agents'), json_keys(config, 'retired_members'),
                                            json_extract_string(config, '$.renamed[*].from')))) AS agent
    FROM rosters
    UNION SELECT sender FROM stored
    UNION SELECT agent FROM stored WHERE NOT unread AND NOT adopted
),
names AS (
    SELECT agent, nfc_normalize(any_value(team)) AS team, any_value(to_agent) AS name, arg_min(place, seq) AS place
    FROM stored ANTI JOIN known USING (agent) WHERE unread GROUP BY agent
)
SELECT agent, coalesce(t.place, n.place) AS place,
       (SELECT arg_min(r.agent, (damerau_levenshtein(lower(r.agent), lower(n.agent)), r.agent)) FROM registrations r
        WHERE damerau_levenshtein(lower(r.agent), lower(n.agent)) <= 2) AS meant,
       CASE WHEN t.team IS NULL THEN 'there is no team ' || n.team ELSE 'team ' || n.team || ' has no member ' || n.name END
           AS why
FROM names n LEFT JOIN teams t USING (team)
WHERE NOT EXISTS (FROM run_files f WHERE f.name = 'role-session.' || encoded(n.team) || '__' || encoded(n.name))
  AND CASE WHEN t.team IS NOT NULL THEN json_type(t.config, 'agents') = 'OBJECT'
           -- The last member to leave takes the roster away.
           ELSE EXISTS (FROM teams) AND n.team NOT IN (SELECT nfc_normalize(team) FROM stored WHERE NOT unread) END;

-- Its sender saw the slip, and sent the text again. A moment later, it may only be going to each member in turn.
CREATE TABLE corrected AS
SELECT DISTINCT m.agent, m.ref FROM stored m JOIN strangers s USING (agent)
JOIN stored r ON r.body = m.body AND r.from_agent = m.from_agent AND r.agent IN (SELECT agent FROM registrations)
WHERE r.sent_at > m.sent_at + INTERVAL 10 SECONDS OR (r.agent = s.meant AND r.sent_at >= m.sent_at);

CREATE TABLE agents AS
WITH roles AS (SELECT agent, min(project) AS project, any_value(place) AS place,
               string_agg(DISTINCT type, ', ') AS types FROM registrations GROUP BY ALL),
activity AS (
    SELECT agent, max(read_at) FILTER (NOT adopted) AS read_at FROM stored GROUP BY ALL
),
judged AS (
    SELECT r.*, a.read_at, b.last_event, b.written_at, b.agent IS NOT NULL AS bridged,
           agent NOT IN (FROM monitored) AND n.agent IS NULL AS passive, n.obstacle,
           coalesce(l.listening, false) OR (coalesce(b.running, false) AND f.fault IS NULL)
               OR (o.gone IS NULL AND (coalesce(l.may_be_listening AND NOT is_live(), false)
                                       OR (n.agent IS NOT NULL AND obstacle IS NULL))) AS listening
    FROM roles r LEFT JOIN activity a USING (agent) LEFT JOIN listeners l USING (agent)
    LEFT JOIN bridge_states b USING (agent)
    LEFT JOIN bridges f USING (agent) LEFT JOIN noticed n USING (agent)
    LEFT JOIN (SELECT agent, min(gone) AS gone FROM owners GROUP BY ALL) o USING (agent)
)
SELECT agent, project AS working_dir, true AS shares_dir, read_at AS last_active_at, passive, listening AS ready,
       bridged AS gives_receipts, agent IN (FROM polling) AS polls,
       CASE WHEN last_event = 'turn_started' AND listening THEN coalesce(written_at, read_at) END AS busy_at,
       CASE WHEN passive THEN 'no delivery mode would wake it'
            WHEN NOT listening THEN coalesce(obstacle, 'nothing is listening for it') END AS unreachable,
       cite(place, NULL, agent || ' is registered as ' || types) AS evidence
FROM judged
UNION ALL BY NAME
SELECT agent, why AS unreachable, cite(place, NULL, why) AS evidence FROM strangers s
WHERE EXISTS (FROM stored m ANTI JOIN corrected USING (agent, ref) WHERE m.agent = s.agent AND m.unread);

CREATE TABLE messages AS
WITH judged AS (
    SELECT m.*, c.next_event, c.next_detail, c.next_evidence, c.sure, l.dead_watcher, l.shut_out_by, a.ready, a.passive,
           s.why, s.meant, d.obstacle, d.evidence AS daemon_evidence, d.agent IS NOT NULL AS noticed,
           (m.agent, m.ref) IN (FROM corrected) AS withdrawn,
           -- A bridge's own log is the receipt. What a hook adds between two tools is not read from a transcript.
           a.gives_receipts OR h.between_tools IS TRUE AS untraceable,
           n.ref IS NOT NULL AS answered,
           c.next_event IN ('handler_failed', 'server_closed') AS refused,
           c.third_event IN ('turn_completed', 'turn_quiet') AS turn_ended,
           c.third_event, x.ref IS NOT NULL AND NOT is_reply AS cut_short,
           -- Before 1.1.11 no watcher set read_at, and every old row looks swallowed.
           count(*) FILTER (NOT m.adopted AND m.read_at IS NOT NULL)
               OVER (PARTITION BY m.agent ORDER BY m.sent_at, m.seq) > 0 AS reads_were_marked
    FROM talk m LEFT JOIN carried c USING (agent, ref) LEFT JOIN answered n USING (agent, ref)
    LEFT JOIN agents a USING (agent) LEFT JOIN listeners l USING (agent) LEFT JOIN cut_short x USING (agent, ref)
    LEFT JOIN strangers s USING (agent) LEFT JOIN noticed d USING (agent) LEFT JOIN hooks h USING (agent)
)
SELECT agent, ref, list_filter(other_refs, lambda other: other IS NOT NULL) AS other_refs, sender, body, sent_at,
       unread, withdrawn,
       CASE WHEN body = 'ctrl:despawn' THEN 'automatic' WHEN is_reply THEN 'reply' END AS purpose,
       true AS untraced,
       CASE WHEN unread THEN NULL
            WHEN (refused AND (sure OR NOT answered)) OR hidden OR cut_short OR (adopted AND NOT answered)
                THEN 'dropped'
            WHEN answered OR turn_ended THEN 'finished'
            ELSE 'handed' END AS handover,
       CASE WHEN handover <> 'dropped' THEN read_at END AS handed_at,
       handover <> 'dropped' AND next_event IS NULL AND NOT untraceable AS printed,
       CASE WHEN unread AND why IS NOT NULL
                THEN 'nobody will read it, since ' || why || coalesce('; is ' || meant || ' meant?', '')
            WHEN unread AND passive THEN 'it is unread, and the Stop hook has not handed it over'
            WHEN unread AND NOT ready AND shut_out_by IS NOT NULL THEN 'it is unread, since session ' || shut_out_by.session
                || ' holds the lock and has no watcher, and the lock shuts out the session that has one'
            WHEN unread AND NOT ready AND obstacle IS NOT NULL THEN 'it is unread, and ' || obstacle
            WHEN unread AND ready AND noticed
                THEN 'it is unread, though agmsgd is running; it gives notice of a message once'
            WHEN unread AND dead_watcher IS NOT NULL AND NOT ready THEN 'it is unread behind a dead watcher'
            WHEN unread AND NOT ready THEN 'it is unread, and nothing is listening for it'
            WHEN unread THEN 'it is unread, though something is listening for it'
            WHEN handover <> 'dropped' THEN NULL
            WHEN next_event = 'handler_failed'
                THEN 'the bridge marked it read, and then Codex refused the turn (' || next_detail || ')'
            WHEN refused THEN 'the bridge marked it read, and then lost its app-server before a turn began'
            WHEN cut_short AND third_event = 'turn_failed' THEN 'the turn that took it ended in an error'
            WHEN cut_short THEN 'the app-server went away during the turn that took it'
            WHEN hidden THEN 'a read cursor that is ahead of the store hides it'
            ELSE 'the upgrade to 1.2 marked it read while it was unread' END AS handover_note,
       CASE WHEN unread THEN coalesce(ready OR passive, true) OR dead_watcher IS NULL
            WHEN refused THEN NOT sure
            WHEN adopted THEN NOT reads_were_marked
            ELSE hidden OR cut_short END AS in_doubt,
       epoch_ms(coalesce(read_at, sent_at)) AS position, origin, cite(place, sent_at, body) AS evidence,
       CASE WHEN unread THEN CASE WHEN NOT ready THEN coalesce(shut_out_by.evidence, daemon_evidence, dead_watcher) END
            WHEN refused OR cut_short THEN next_evidence
            ELSE cite(read_place, read_at, 'marked read' || CASE WHEN adopted THEN ' by the upgrade' ELSE '' END) END
                AS handover_evidence
FROM judged;
