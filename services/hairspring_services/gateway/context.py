"""What the routes work with."""

from hairspring_core.runtime.service import Service
from hairspring_core.store.schedules.timings import Eras
from hairspring_services.gateway.access.allowances import Allowances
from hairspring_services.gateway.access.audit import Audit
from hairspring_services.gateway.access.guids import Guids
from hairspring_services.gateway.access.keyring import Keyring
from hairspring_services.gateway.access.passes import Passes
from hairspring_services.gateway.access.strangers import Strangers
from hairspring_services.gateway.applying.applier import Applier
from hairspring_services.gateway.intake import Intake
from hairspring_services.gateway.item_desk import ItemDesk
from hairspring_services.gateway.subprocess_pool import PLANS, PREVIEWS, SubprocessPool
from hairspring_services.gateway.tasks.claims import Claims
from hairspring_services.gateway.tasks.reports import Reports
from hairspring_services.gateway.views.upcoming import UpcomingFirings
from hairspring_services.gateway.webhooks import Webhooks
from hairspring_services.gateway.why.versions import Versions


class Gateway:
    def __init__(self, service: Service) -> None:
        self.database, self.bus = service.database, service.bus
        self.keyring = Keyring(service.database, service.config.token or "")
        self.passes = Passes(service.database, self.keyring)
        self.guids = Guids(service.database)
        self.audit = Audit(service.database)
        self.strangers = Strangers()
        self.failures = Allowances(burst=200, per_second=20)
        self.complaints = Allowances(burst=1, per_second=0.1)  # lines in the log that a stranger can cause
        self.applier = Applier(service.database, service.bus)
        self.eras = Eras(service.database)
        self.upcoming = UpcomingFirings(service.database)
        self.intake = Intake(service)
        self.items = ItemDesk(service)
        self.claims, self.reports = Claims(service), Reports(service)
        self.versions = Versions(service.database)
        self.plans, self.previews = SubprocessPool(service.config, PLANS), SubprocessPool(service.config, PREVIEWS)
        self.webhooks = Webhooks(service.database)
