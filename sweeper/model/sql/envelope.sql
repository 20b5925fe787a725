-- Finds one kind of header in what sessions took in. Run once for each envelope; $sender, $recipient, $stamp and
-- $ref number its groups.
INSERT INTO headers BY NAME
WITH found AS (
    SELECT intake, regexp_extract_all(text, $header) AS heads, regexp_split_to_array(text, $header) AS gaps,
           regexp_extract_all(text, $header, $sender) AS senders,
           CASE WHEN $recipient > 0 THEN regexp_extract_all(text, $header, $recipient) END AS recipients,
           CASE WHEN $stamp > 0 THEN regexp_extract_all(text, $header, $stamp) END AS stamps,
           CASE WHEN $ref > 0 THEN regexp_extract_all(text, $header, $ref) END AS refs
    FROM (FROM texts WHERE CASE WHEN $tool IS NULL THEN via <> 'tool' ELSE via = 'tool' AND regexp_matches(tool, $tool) END)
    WHERE contains(text, $containing) AND regexp_matches(text, $header)
),
each_header AS (
    SELECT intake, unnest(range(1, len(heads) + 1)) AS n, length(unnest(heads)) AS head,
           length(unnest(gaps[:len(heads)])) AS gap, unnest(senders) AS sender, unnest(stamps) AS stamp,
           unnest(refs) AS ref, unnest(recipients) AS recipient,
           -- On the first line, though perhaps behind a half-typed draft.
           NOT contains(ltrim(gaps[1], e' \n'), e'\n') AS on_top
    FROM found
)
SELECT intake, sender, recipient, ref, from_iso(stamp) AS stamp,
       sum(gap + head) OVER (PARTITION BY intake ORDER BY n) AS ends, ends - head AS starts,
       n = 1 AND on_top AS opens, $kind AS kind
FROM each_header;
