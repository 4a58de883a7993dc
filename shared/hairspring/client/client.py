"""The client, with one method for each operation of the API."""

from hairspring.client.access import Access
from hairspring.client.definitions import Definitions
from hairspring.client.events import Events
from hairspring.client.monitoring import Monitoring
from hairspring.client.queues import Queues
from hairspring.client.runs import Runs
from hairspring.client.triggers import Triggers


class Client(Events, Definitions, Triggers, Runs, Queues, Access, Monitoring):
    """Talks to the gateway at `url`, else HAIRSPRING_URL, else a local `hairspring up`. Raises HairspringError."""
