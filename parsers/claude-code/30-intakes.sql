-- The text that each turn took in. One delivery is one uuid, however many forks hold it.

CREATE TABLE placed AS
SELECT s.*, j.turn_id FROM steps s LEFT JOIN judged j USING (file_id, turn)
WHERE kind IN ('prompt', 'absorbed', 'enqueue', 'remove', 'popAll', 'resumed') OR result IS NOT NULL;

-- Text is queued before a turn takes it. Most comes out again unchanged; some is merged with its neighbours.
CREATE TABLE left_in_queue AS
WITH taken AS (FROM placed WHERE kind IN ('prompt', 'absorbed')),
unmatched AS (
    SELECT q.* FROM (FROM placed WHERE kind = 'enqueue' AND text NOT LIKE '<task-notification>%') q
    ASOF LEFT JOIN taken t ON t.file_id = q.file_id AND t.text = q.text AND t.n > q.n
    WHERE t.n IS NULL
)
FROM unmatched q WHERE NOT EXISTS (FROM taken t WHERE t.file_id = q.file_id AND t.n > q.n AND contains(t.text, q.text));

-- Old versions record a prompt taken mid-turn only by removing it from the queue. popAll puts it back in the composer.
CREATE TABLE queue_ends AS
SELECT q.*, e.kind AS ended_by, e.ts AS removed_at, e.turn_id AS removed_in
FROM left_in_queue q
ASOF LEFT JOIN (FROM placed WHERE kind IN ('remove', 'popAll', 'resumed', 'prompt')) e
    ON e.file_id = q.file_id AND e.n > q.n;

CREATE TABLE intakes AS
WITH every_copy AS (
    SELECT coalesce(uuid, session_id || ':' || line) AS intake_id, session_id, turn_id, ts, 'prompt' AS via,
           NULL AS tool, text, place
    FROM placed WHERE kind IN ('prompt', 'absorbed')
    UNION ALL
    SELECT 'queued:' || ts || ':' || md5(parse_dirpath(place.file) || text), session_id,
           CASE WHEN ended_by = 'remove' THEN removed_in ELSE turn_id END,
           CASE WHEN ended_by = 'remove' THEN removed_at ELSE ts END,
           CASE WHEN ended_by = 'remove' THEN 'prompt' ELSE 'queue' END, NULL, text, place
    FROM queue_ends WHERE ended_by IS DISTINCT FROM 'popAll'
    UNION ALL
    SELECT coalesce(r.uuid, r.session_id || ':' || r.line), r.session_id, r.turn_id, r.ts, 'tool', c.tool, r.result,
           r.place
    FROM (SELECT *, unnest(string_split(tool_id, e'\n')) AS call_id FROM placed WHERE result IS NOT NULL) r
    JOIN (
        SELECT file_id, unnest(string_split(tool_id, e'\n')) AS call_id, unnest(string_split(tool, e'\n')) AS tool
        FROM steps WHERE kind = 'call'
    ) c USING (file_id, call_id)
)
SELECT intake_id, session_id, turn_id, ts AS taken_at, via, tool, text, cite(place, ts, text) AS evidence
FROM every_copy
QUALIFY row_number() OVER (PARTITION BY intake_id
                           ORDER BY (turn_id, session_id) IN (SELECT (turn_id, session_id) FROM turns) DESC) = 1;

-- Rows of the right types that make no turn at all mean that the format has moved.
CREATE TABLE problems AS
SELECT any_value(place.file) || ': holds ' || count(*)
           || ' rows and no turn that sweeper understands; the claude-code parser needs mending' AS problem
FROM classified GROUP BY file_id
HAVING count(*) FILTER (kind IN ('call', 'answer', 'text', 'output')) >= 20
    AND count(*) FILTER (kind IN ('prompt', 'trigger', 'result')) = 0;
