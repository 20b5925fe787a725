-- Work that only the ledger knows to be over: someone closed it, or a turn that the hook primed with it completed.
-- A store that was started afresh uses its ids again, hence the times.
UPDATE messages SET fate = 'taken_up', done_at = s.settled_at
FROM settled s WHERE s.item_id = message_id AND s.settled_at >= sent_at AND messages.done_at IS NULL;

UPDATE wakes SET resend_outcome = 'completed' FROM settled s WHERE s.item_id = wake_id AND s.settled_at >= fired_at;
