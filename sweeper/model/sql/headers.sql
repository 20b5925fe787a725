-- The fleets' headers in what sessions took in. envelope.sql finds them. `intake` is a rowid of `facts.intakes`.

CREATE VIEW texts AS
SELECT rowid AS intake, via, tool, CASE WHEN via = 'tool' THEN unwrap_once(unwrap_once(text)) ELSE text END AS text
FROM facts.intakes;

CREATE TABLE headers (
    intake BIGINT, sender VARCHAR, recipient VARCHAR, stamp TIMESTAMP, ref VARCHAR, starts BIGINT, ends BIGINT,
    opens BOOLEAN, kind VARCHAR
);
