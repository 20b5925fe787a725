"""Groups the statuses of a send by what they say of it."""

from sweeper.core.incidents import Attempt, Decision, SendStatus

UNCONFIRMED = frozenset({SendStatus.INTENDED, SendStatus.SENT, SendStatus.UNKNOWN})  # it may be on its way
ARRIVED = frozenset({SendStatus.CONFIRMED, SendStatus.COMPLETED, SendStatus.DIED})  # a turn took it in
ENDED = frozenset({SendStatus.COMPLETED, SendStatus.DIED})  # and that turn is over
TAKEN_UP = ARRIVED - {SendStatus.DIED}  # a turn took it in, and has not died
ACCEPTED = ARRIVED | {SendStatus.SENT}  # the fleet is known to have taken it
SUCCEEDED = ACCEPTED - {SendStatus.DIED}  # and nothing has gone wrong since
LOST = frozenset({SendStatus.FAILED, SendStatus.DIED})  # no copy is left that could still be worked on
TROUBLED = LOST | {SendStatus.STRANDED}

# The detail of an UNKNOWN receipt, from a fleet that stores each message before it delivers or answers.
UNAVAILABLE = "the fleet's server was unavailable (HTTP 503)"


def met_503(send: Attempt | Decision) -> bool:
    """Tells whether the fleet's server answered that it was unavailable, and nothing has yet shown the outcome."""
    return send.status is SendStatus.UNKNOWN and UNAVAILABLE in send.detail
