-- Whether the session $2 may be given the work of agent $1. One that nothing shows yet may, if the agent's have gone.
SELECT CASE
    WHEN EXISTS (FROM facts.own_clis WHERE agent_id = $1 AND session_id = $2) THEN true
    WHEN EXISTS (FROM facts.seats WHERE session_id = $2)
        THEN EXISTS (FROM facts.seats WHERE agent_id = $1 AND session_id = $2 AND NOT running)
    ELSE NOT EXISTS (FROM facts.seats WHERE agent_id = $1 AND running)
END AS is_agents;
