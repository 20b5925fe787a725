-- Each message, with what the log says the daemon did with it. `read = 1` says nothing: later versions always set it.

CREATE TABLE message_lines AS
SELECT row_id AS id, position, sender, agent,
       row_number() OVER (PARTITION BY sender, agent ORDER BY position) AS nth,
       lead(position) OVER (PARTITION BY agent ORDER BY position) AS next_position
FROM log WHERE event = 'message_stored';

-- These lines hold no id. Each belongs to the last message before it, from that sender if it names one.
CREATE TABLE handovers AS
WITH named AS (
    SELECT m.sender, m.agent, m.nth, l.event, l.position,
           row_number() OVER (PARTITION BY m.position, l.event ORDER BY l.position) - 1 AS surplus
    FROM log l ASOF JOIN message_lines m ON (m.sender = l.sender AND m.agent = l.agent AND m.position < l.position)
    WHERE l.event IN ('message_injected', 'message_handoff_failed')
),
said AS (
    -- Messages that waited for one start are handed over together, so a second line is for an earlier one with none.
    SELECT m.id, l.event, l.position FROM named l
    JOIN message_lines m ON m.sender = l.sender AND m.agent = l.agent AND m.nth = l.nth - l.surplus
    QUALIFY rank() OVER (PARTITION BY m.position ORDER BY l.surplus) = 1
    UNION ALL
    SELECT m.id, l.event, l.position FROM log l
    ASOF JOIN message_lines m ON (m.agent = l.agent AND m.position < l.position)
    WHERE l.event IN ('message_not_connected', 'message_wake_failed')
)
SELECT id, arg_max(event, position) AS event, max(position) AS position FROM said GROUP BY id;

-- What the session said next: that it threw work away, or that a turn ended.
CREATE TABLE sequels AS
WITH session_lines AS (
    FROM log WHERE event IN (
        'not_connected', 'sdk_not_connected', 'sdk_send_failed', 'delivery_raised', 'replay_dropped', 'replay_capped',
        'sdk_turn_complete', 'sdk_crashed', 'sdk_disconnected', 'daemon_started')
)
SELECT m.id, l.event, l.position FROM message_lines m
ASOF JOIN session_lines l ON l.agent = m.agent AND l.position > m.position
-- In tmux a dropped turn may be any that was queued. It is this one only if no other message came between.
WHERE l.event LIKE 'sdk_%' OR l.event LIKE 'replay_%' OR l.position < coalesce(m.next_position, 9e18);

CREATE TABLE handled AS
WITH said AS (
    SELECT id, coalesce(h.position, l.position) AS position,
           CASE WHEN h.event <> 'message_injected' THEN 'failed'
                WHEN h.event IS NULL THEN NULL
                WHEN s.event = 'sdk_turn_complete' THEN 'finished'
                WHEN s.event NOT IN ('sdk_crashed', 'sdk_disconnected') THEN 'dropped'
                ELSE 'handed' END AS handover,
           CASE WHEN handover = 'dropped' THEN s.position ELSE h.position END AS cited
    FROM message_lines l LEFT JOIN handovers h USING (id) LEFT JOIN sequels s USING (id) WHERE id IS NOT NULL
)
SELECT said.*, evidence FROM said LEFT JOIN timed_lines t ON t.position = cited;

CREATE VIEW agent_messages AS
WITH addressed AS (
    SELECT m.*, CASE WHEN coalesce(message_type, 'direct') = 'direct' THEN to_session ELSE r.session_id END AS agent
    FROM stored_messages m
    LEFT JOIN raw_recipients r ON r.message_id = CASE WHEN m.message_type <> 'direct' THEN m.id END
),
unread AS (SELECT DISTINCT message_id AS id, session_id AS agent FROM raw_unread WHERE gone_at IS NULL)
SELECT m.agent, m.id::VARCHAR AS ref, parent_message_id::VARCHAR AS parent_ref, from_session AS sender, content AS body,
       sent_at,
       CASE WHEN try(json_extract_string(metadata, '$.auto_routed')) = 'true' THEN 'automatic'
            WHEN message_type <> 'direct' THEN 'announcement'
            WHEN content_type IN ('task_response', 'status') THEN 'reply'
            ELSE 'work' END AS purpose,
       content_type = 'task_request' AS is_request,
       h.handover, u.id IS NOT NULL AS unread, h.position,
       {stream: 'messages', file: m.file, key: m.id::VARCHAR, "column": 'content'} AS origin,
       cite(m.place, sent_at, content) AS evidence, h.evidence AS handover_evidence
FROM addressed m LEFT JOIN unread u USING (id, agent) LEFT JOIN handled h USING (id)
WHERE m.agent IS NOT NULL;
