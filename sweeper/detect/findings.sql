-- What a rule may say. Its SQL creates tables of these names, with any of these columns, joined by `key`.

CREATE SCHEMA found;

CREATE TABLE found.findings (
    key VARCHAR NOT NULL,  -- names one cause, the same way in each sweep
    agent_id VARCHAR,
    source VARCHAR,        -- for a finding that concerns a source and no agent
    title VARCHAR NOT NULL,
    proven BOOLEAN,
    severity VARCHAR,      -- where it is not what the header and `proven` imply
    since TIMESTAMP,
    last_at TIMESTAMP,
    action VARCHAR,        -- the remedy while no item is owed; notify if left out
    reason VARCHAR,
    facts STRUCT(label VARCHAR, value VARCHAR)[]
);

CREATE TABLE found.items (
    key VARCHAR NOT NULL,
    id VARCHAR NOT NULL,   -- a message_id, wake_id or claim_id
    kind VARCHAR,
    agent_id VARCHAR,
    text VARCHAR,
    sender VARCHAR,
    "time" TIMESTAMP,
    note VARCHAR,
    owed BOOLEAN           -- proposes a re-send; the recovery policy has the last word
);

CREATE TABLE found.proofs (key VARCHAR NOT NULL, evidence citation, note VARCHAR);
