-- What people wrote to the agents, in the web chat or on a chat platform. The row is written at the hand-over, and
-- holds the prompt as the session got it. Its header has the time at which the person wrote, which may be earlier.

CREATE VIEW chat_messages AS
WITH sessions AS (
    SELECT name || '-main' AS session_id, name AS agent FROM raw_agents
    UNION SELECT agent_name || '-' || label, agent_name FROM raw_labels
),
headed AS (
    SELECT *, from_epoch(timestamp) AS handed_at,
           regexp_extract(content, '^\[(\w+) \| (?:dm|group) (?:\|[^\n]*)?[|/] ?([^|/\n]*) \| ([^|\n]*) \| '
                                   || '(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [\w/+-]+)(?: \| [^\]\n]*)?\]\n',
                          ['platform', 'name', 'chat_id', 'stamp']) AS header
    FROM raw_chats WHERE epoch_in_view(timestamp)
),
timed AS (SELECT *, from_iso(nullif(header.stamp, '')) AS written_at FROM headed)
SELECT agent, 'chat-' || id AS ref, 'prompt' AS kind,
       -- With its platform in front, a person's name is never an agent's.
       header.platform || '/' || header.name AS sender, regexp_replace(content, '^[^\n]*\n', '') AS body,
       CASE WHEN handed_at BETWEEN written_at AND written_at + INTERVAL 2 SECONDS THEN handed_at ELSE written_at END
           AS sent_at,
       CASE WHEN handed_at > sent_at THEN handed_at END AS due_at, 'handed' AS handover, handed_at,
       -- A re-send reaches only the main session, which is another conversation.
       session_id <> agent || '-main' AS in_doubt,
       json_object('platform', header.platform, 'chat_id', header.chat_id) AS send_options,
       {stream: 'chats', file: file, key: id::VARCHAR, "column": 'content'} AS origin,
       cite(place, sent_at, content) AS evidence
FROM timed JOIN sessions USING (session_id)
WHERE written_at IS NOT NULL AND by_now(handed_at)
QUALIFY row_number() OVER (PARTITION BY id ORDER BY in_doubt) = 1;

CREATE VIEW messages AS FROM agent_messages UNION ALL BY NAME FROM chat_messages;
