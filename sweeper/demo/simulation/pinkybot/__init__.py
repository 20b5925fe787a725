"""A PinkyBot install of any era, with its agents' transcripts.

with Fleet(folder, Era.JUL, start) as fleet:
    lead, reviewer = fleet.agent("lead"), fleet.agent("reviewer", cli=Cli.CODEX)
    request = lead.send(reviewer, "Review the branch.")
    reviewer.ack(request)
    reviewer.crash()
    fleet.wait(minutes=3)
    reviewer.respawn()
"""
