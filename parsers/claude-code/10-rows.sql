-- Says what each row is, and which turn it belongs to. There are many rows, so the tables here hold no text: an id is
-- compared by its hash, and a later step fetches the few rows that are quoted.

CREATE MACRO stem(file) AS regexp_replace(parse_filename(file), '\.(jsonl.*|meta\.json)$', '');

-- A subagent's file only shows how long it lived. An in-process teammate's is read as a session's is.
-- After its lead's /clear it goes on in a second file of the same name.
CREATE TABLE child_files AS
SELECT * REPLACE (bool_or(teammate) OVER same_child AS teammate),
       arg_max(parent_session, last_at) OVER same_child AS last_parent
FROM (
    SELECT file_id, stem(any_value(file)) AS name, arg_min(written_in, position) AS parent_session,
           coalesce(starts_with(arg_min(text, position), '<teammate-message '), false) AS teammate,
           min(from_iso(timestamp)) AS started_at, max(from_iso(timestamp)) AS last_at, arg_max(place, position) AS place
    FROM raw_rows WHERE starts_with(parse_filename(file), 'agent-') AND by_now(from_iso(timestamp)) GROUP BY file_id
) WINDOW same_child AS (PARTITION BY name);

-- What a watched command prints starts a turn as a prompt does. That is how agmsg's watcher reaches a session.
CREATE VIEW unwrapped AS
SELECT * EXCLUDE (printed) REPLACE (
           coalesce(replace(replace(replace(printed, '&lt;', '<'), '&gt;', '>'), '&amp;', '&'), text) AS text,
           CASE WHEN printed IS NULL THEN origin ELSE 'monitor' END AS origin),
       position AS n, coalesce(from_iso(timestamp), from_epoch_ms(began + lasted)) AS ts
FROM (SELECT *, CASE WHEN text LIKE '<task-notification>%'
                         THEN nullif(regexp_extract(text, '(?s)^.*?<event>(.*)</event>', 1), '') END AS printed
      FROM raw_rows LEFT JOIN (SELECT file_id, teammate FROM child_files) USING (file_id)
      WHERE coalesce(teammate, NOT sidechain, true));

CREATE MACRO unpasted(text) AS trim(
    CASE WHEN contains(text, 'pasted_content') THEN regexp_replace(text, '</?pasted_content id="[^"]*">', '', 'g')
         ELSE text END, e'\n');

CREATE MACRO is_mail(text) AS
    regexp_matches(text, '^(Another Claude session[^\n]*\n)?<(teammate|cross-session)-message ');

CREATE TABLE every_row AS
SELECT file_id, n, ts, written_before, key_of(uuid) AS id, key_of(parent) AS parent, key_of(written_in) AS written_in,
       key_of(coalesce(response_id, uuid)) AS response, key_of(unpasted(text)) AS text_key, version, pending_jobs,
       tool, CASE WHEN command IS NOT NULL THEN tool_call(tool, command) END AS script,
       prompt_source = 'queued' AS queued,
       result IS NOT NULL AS has_result, key_of(tool_id) AS call_key,
       regexp_matches(result, '^Exit code (137|143)\n\[Request interrupted by user') AS killed,
       coalesce(input_tokens, 0) + coalesce(cache_write_tokens, 0) + coalesce(cache_read_tokens, 0) + output_tokens
           AS tokens,
       CASE
           WHEN bad OR (ts IS NULL AND type IN ('user', 'assistant')) THEN 'unreadable'
           WHEN type = 'cost-state' THEN CASE WHEN ts IS NOT NULL THEN 'shutdown' END
           WHEN type = 'queue-operation' THEN subtype  -- enqueue, dequeue, remove or popAll
           WHEN type = 'attachment' THEN CASE WHEN text LIKE '<task-notification>%' THEN 'sign' ELSE 'absorbed' END
           WHEN type = 'system' AND subtype IN ('turn_duration', 'stop_hook_summary') THEN 'end'
           WHEN subtype = 'scheduled_task_fire' THEN 'fire'
           WHEN subtype = 'api_error' THEN 'retry'
           WHEN type = 'call-started' OR subtype = 'compact_boundary' THEN 'sign'
           WHEN type = 'system' THEN CASE
               WHEN subtype NOT IN ('informational', 'local_command', 'away_summary', 'bridge_status', 'memory_saved',
                                    'microcompact_boundary') THEN 'unknown' END
           WHEN type = 'assistant' THEN CASE
               WHEN api_error THEN 'error'
               WHEN model = '<synthetic>'
                   THEN CASE WHEN said LIKE 'No response requested%' THEN 'resumed' ELSE 'error' END
               WHEN tool IS NOT NULL THEN 'call'
               WHEN stop_reason IN ('end_turn', 'stop_sequence', 'refusal') THEN 'answer'
               WHEN stop_reason IS NULL AND said IS NOT NULL THEN 'text'
               ELSE 'output' END
           WHEN type = 'user' THEN CASE
               WHEN text LIKE '[Request interrupted by user%' THEN 'interrupt'
               WHEN text LIKE 'Operation stopped by hook%' AND origin IS NULL THEN 'interrupt'
               WHEN contains(blocks, 'tool_result') THEN 'result'
               -- A Stop hook makes the turn go on, unless it brings new work, as agmsg's does.
               WHEN meta AND text LIKE 'Stop hook feedback:%'
                   THEN CASE WHEN contains(text, 'new message(s)') THEN 'prompt' ELSE 'context' END
               WHEN starts_with(text, '<local-command-std') THEN NULL
               -- A person's `!command`, which the model may answer.
               WHEN starts_with(text, '<bash-') THEN CASE WHEN text LIKE '<bash-input>%' THEN 'trigger' ELSE 'absorbed' END
               WHEN summary OR text LIKE '<local-command-%' THEN 'context'
               WHEN origin = 'task-notification'
                   OR regexp_matches(text, '^<(task-notification|command-(name|message))>') THEN 'trigger'
               -- A timer's fire and another session's message are marked as the CLI's own rows are.
               WHEN meta AND origin IS NULL AND prompt_source IS NULL THEN 'aside'
               ELSE 'prompt' END
       END AS kind,
       type = 'assistant' AND NOT coalesce(api_error, false) AND CASE
           WHEN model = '<synthetic>' THEN NOT regexp_matches(said, '^API Error|(?i)limit')
           ELSE stop_reason NOT IN ('end_turn', 'stop_sequence', 'refusal', 'tool_use') END AS strange,
       CASE
           WHEN type IN ('assistant', 'system') OR contains(blocks, 'tool_result') THEN NULL
           WHEN origin = 'monitor' THEN 'monitor'
           WHEN origin IN ('peer', 'coordinator') OR is_mail(text) THEN 'session'
           WHEN origin IN ('human', 'channel') THEN 'user'
           WHEN meta AND origin IS NULL AND (prompt_source = 'system' OR type = 'attachment') THEN 'timer'
           WHEN meta OR summary OR origin IS NOT NULL OR starts_with(text, '<task-notification>')
               OR starts_with(text, '<local-command-') THEN 'cli'
           ELSE 'user'
       END AS author
FROM unwrapped WHERE by_now(ts) AND (in_full OR in_view(ts));

-- Some versions wrote a session's history into its file again at each turn.
DELETE FROM every_row WHERE kind IS NULL OR n IN (
    SELECT n FROM every_row JOIN (
        SELECT file_id, id, min(n) AS first FROM every_row WHERE id IS NOT NULL GROUP BY ALL HAVING count(*) > 1
    ) USING (file_id, id) WHERE n > first);

-- A resume first gives each call that the crash left open a result. That is no sign of life in the dead turn.
DELETE FROM every_row r USING every_row resume
WHERE r.kind = 'result' AND resume.kind = 'resumed' AND resume.file_id = r.file_id AND resume.n > r.n
  AND resume.ts - r.ts < INTERVAL 200 MILLISECONDS;

-- An aside is text that the CLI adds, such as a skill's. One that the model answers after a turn's end was a prompt.
-- One that comes straight after an answer only tells the model to go on.
CREATE TABLE woken AS
WITH neighbours AS (
    SELECT n, kind, author, lag(kind) OVER in_file AS before, ts - lag(ts) OVER in_file AS pause,
           lead(kind) OVER in_file AS after, lead(ts) OVER in_file - ts AS pause_after
    FROM every_row SEMI JOIN (FROM every_row WHERE kind IN ('aside', 'fire')) USING (file_id)
    WHERE kind IN ('prompt', 'trigger', 'aside', 'fire', 'dequeue', 'end', 'resumed', 'interrupt', 'error', 'call',
                   'result', 'answer', 'text', 'output')
    WINDOW in_file AS (PARTITION BY file_id ORDER BY n)
)
SELECT n, before = 'fire' AS fired FROM neighbours
WHERE (before = 'fire' AND kind IN ('prompt', 'trigger', 'aside'))
   -- A skill's command is a prompt even if the model never answers. /exit is followed by no text of a skill.
   OR (kind = 'trigger' AND author = 'user' AND after = 'aside' AND pause_after < INTERVAL 200 MILLISECONDS)
   OR (kind = 'aside' AND after IN ('call', 'answer', 'text', 'output', 'error')
       AND (before IN ('end', 'dequeue')
            OR (before IN ('answer', 'text', 'error', 'interrupt', 'resumed') AND pause > INTERVAL 2 SECONDS)));

UPDATE every_row SET kind = 'prompt', author = CASE WHEN fired AND author <> 'session' THEN 'timer' ELSE author END
FROM woken WHERE woken.n = every_row.n;

-- Prompts that leave the queue together get one answer, so they share a turn.
CREATE TABLE openings AS
SELECT n AS turn FROM every_row
WHERE kind IN ('prompt', 'trigger', 'call', 'answer', 'text', 'output', 'result', 'error', 'interrupt', 'resumed')
WINDOW in_file AS (PARTITION BY file_id ORDER BY n)
QUALIFY (
    kind IN ('prompt', 'trigger')
    AND NOT coalesce(
        lag(kind) OVER in_file IN ('prompt', 'trigger')
        AND ts - lag(ts) OVER in_file < CASE WHEN queued THEN INTERVAL 5 SECONDS ELSE INTERVAL 1 SECOND END,
        false)
) OR lag(kind) OVER in_file IS NULL;  -- the turn's first rows may have expired

CREATE TABLE by_position AS
SELECT n, max(turn) OVER (PARTITION BY r.file_id ORDER BY n ROWS UNBOUNDED PRECEDING) AS turn
FROM every_row r LEFT JOIN openings ON turn = n;

-- A CLI that lives on after its session was resumed writes among the new process's rows. Its rows still hang on each
-- other. One that hangs on a row that is not kept follows the row before it, unless that ended a turn.
CREATE TABLE late_rows AS
WITH RECURSIVE linked AS (
    SELECT file_id, n, id, parent, call_key, turn, kind, lag(n) OVER in_file AS before,
           CASE WHEN lag(kind) OVER in_file IN ('answer', 'end') AND lag(response) OVER in_file <> response
                    THEN max(turn) FILTER (kind = 'resumed') OVER in_file END AS left_behind
    FROM every_row SEMI JOIN (FROM every_row WHERE kind = 'resumed') USING (file_id) JOIN by_position USING (n)
    WHERE id IS NOT NULL
    WINDOW in_file AS (PARTITION BY file_id ORDER BY n)
),
hung AS (
    SELECT r.n, r.turn, r.kind, coalesce(c.n, p.n, r.before) AS above, coalesce(c.turn, p.turn, r.left_behind) AS from_turn
    FROM linked r LEFT JOIN linked p ON p.file_id = r.file_id AND p.id = r.parent
    ASOF LEFT JOIN (FROM linked WHERE kind = 'call') c
        ON c.file_id = r.file_id AND c.call_key = CASE r.kind WHEN 'result' THEN r.call_key END AND c.n < r.n
    WHERE r.kind NOT IN ('resumed', 'prompt', 'trigger')
),
late(n, turn) AS (
    SELECT n, from_turn FROM hung
    WHERE from_turn < turn AND kind IN ('call', 'answer', 'text', 'output', 'result')
      AND from_turn IN (SELECT turn FROM linked WHERE kind = 'resumed')
    UNION SELECT h.n, late.turn FROM late JOIN hung h ON h.above = late.n
)
SELECT n, max(turn) AS turn FROM late GROUP BY n;

CREATE TABLE steps AS
SELECT r.*, coalesce(l.turn, p.turn) AS turn FROM every_row r JOIN by_position p USING (n) LEFT JOIN late_rows l USING (n);
DROP TABLE every_row;

CREATE TABLE file_spans AS
SELECT file_id, min(n) AS first_n, max(n) AS last_n, min(ts) AS started_at, max(ts) AS last_at, count(turn) AS in_turns,
       arg_max(version, n) AS version, max(n) FILTER (kind = 'unreadable') AS unreadable_n, count(*) AS row_count,
       max(written_before) AS written_before,
       count(*) FILTER (kind IN ('call', 'answer', 'text', 'output')) AS outputs,
       count(*) FILTER (kind IN ('prompt', 'trigger', 'result')) AS inputs
FROM steps GROUP BY file_id;

-- A fork copies rows under their old ids.
CREATE TABLE copies AS
SELECT file_id, n, id, turn FROM steps
SEMI JOIN (SELECT id FROM steps WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1) USING (id);

-- Of files with the same rows, the original names the fewest sessions. In versions that rename every row, it is taken
-- to be the first to have a row of its own.
CREATE TABLE seniority AS
SELECT file_id, row_number() OVER (
           ORDER BY count(DISTINCT written_in), min(ts) FILTER (c.n IS NULL AND kind = 'prompt') NULLS FIRST, file_id
       ) AS rank
FROM steps SEMI JOIN copies USING (file_id) LEFT JOIN copies c USING (file_id, n) GROUP BY file_id;
