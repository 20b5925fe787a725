/*
id = "blind_source"
severity = "warning"
meaning = """
sweeper cannot see all of a source: it is missing, unreadable, emptied, damaged, or in a format that its parser does not know.
Lost work there would go unnoticed, so no incident that rests on it is resolved, and nothing is re-sent on its word.
"""
look_alikes = [
  "Old transcripts that the CLI deletes, and log archives that expire.",
  "A transcript that its CLI compacts, packs or rewrites.",
  "A last line that is still being written.",
  "A stray unreadable line. It is counted, and puts only its own turn in doubt.",
]
advice = """
Each item names the file, the cause and the fix. If a fleet or a CLI was upgraded, its format may have moved: lay a mended parser over the built-in one with `parsers_dir`.
"""
resolution = "The source can be read again."

[display]
query = "sources"

[settings]
bad_lines = { default = 5, about = "The fewest unreadable lines, among a file's last 200, that count" }
bad_share = { default = 0.05, about = "And the least share of those lines" }
unknown_lines = { default = 30, about = "A file of this many lines, none of them known, is in an unknown format" }
active_for = { default = "7d", about = "A file that has not changed for this long no longer matters" }
*/

CREATE TABLE troubles AS
-- What the readers and the parser met, such as a missing folder or table.
WITH reported AS (SELECT source, path, unnest(problems) AS p FROM sources),
active AS (
    SELECT f.*, f.recent_bad_lines >= greatest(d.bad_lines, d.bad_share * f.recent_lines, 1) AS is_damaged,
           f.known_lines = 0 AND f.lines >= d.unknown_lines AS is_unknown
    FROM files f, defaults d WHERE f.present AND (NOT is_live() OR f.modified_at > sweep_now() - d.active_for)
),
-- A stray bad line is not enough: it puts only its own turn in doubt.
damaged AS (
    SELECT source, path, last_bad_line, path || ': ' || recent_bad_lines || ' of its last ' || recent_lines
               || ' lines cannot be read; find what is damaging it, or move it away' AS problem
    FROM active WHERE is_damaged
),
-- After an upgrade, a file may be sound and still say nothing that the parser knows.
unknown_format AS (
    SELECT source, path, last_bad_line, path || ': none of its ' || lines
               || ' lines is in a format that sweeper knows; mend the parser, or move the file away' AS problem
    FROM active WHERE is_unknown AND is_damaged IS NOT TRUE
)
SELECT source, p.problem, coalesce(p.evidence, cite({file: path, locator: ''}, NULL, p.problem)) AS evidence FROM reported
UNION ALL
SELECT source, problem, cite({file: path, locator: 'line ' || greatest(last_bad_line, 1)}, NULL, problem)
FROM (FROM damaged UNION ALL FROM unknown_format) WHERE problem IS NOT NULL;

CREATE TABLE items AS SELECT source AS key, source || '/' || left(md5(problem), 8) AS id, 'source' AS kind,
    problem AS text FROM troubles
UNION ALL SELECT 'expect ' || name, 'expect/' || name, 'source', problem FROM expectations WHERE problem IS NOT NULL;

CREATE TABLE findings AS
SELECT source AS key, source, true AS proven,
       'sweeper cannot see all of ' || coalesce(kind || ': ', 'a source: ') || path AS title,
       'Until it can, lost work there goes unnoticed.' AS reason
FROM sources WHERE source IN (SELECT source FROM troubles)
UNION ALL
SELECT 'expect ' || name, NULL, true, 'sweeper cannot check the expectation ' || name,
       'Until it can, a missing artifact goes unnoticed.'
FROM expectations WHERE problem IS NOT NULL;

CREATE TABLE proofs AS SELECT source AS key, evidence, 'What cannot be read' AS note FROM troubles
UNION ALL SELECT 'expect ' || name, cite({file: artifact, locator: ''}, NULL, problem), 'What cannot be read'
FROM expectations WHERE problem IS NOT NULL;
