-- When each fact began, of the parsers that know no window and so give their whole history.

CREATE TABLE recent.dates AS
SELECT source, begun_at FROM (
    SELECT source, sent_at AS begun_at FROM facts.messages
    UNION ALL SELECT source, started_at FROM facts.turns
    UNION ALL SELECT source, fired_at FROM facts.wakes
) SEMI JOIN (FROM facts.sources WHERE NOT windowed) USING (source);
