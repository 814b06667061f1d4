"""What a message has to tell. It is put into words only when it is sent."""

from crawlarr.model.summary import JsonModel, Summary

RECOVERED, SCOPE = "recovered", "scope"
BAD_CONFIG, TEST = "badConfig", "test"  # each is a state and an event, of no run


class Letter(JsonModel):
    """One message, for all receivers of a site. It is stored, so it holds no secret."""

    written_at: float
    state: str
    events: list[str]
    message: str
    summary: Summary | None = None
    delivered_to: list[str] = []  # receivers' keys
