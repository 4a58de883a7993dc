"""What the routes work with."""

from hairspring_core.runtime.service import Service
from hairspring_core.store.schedules.timings import Eras
from hairspring_services.gateway.access.audit import Audit
from hairspring_services.gateway.access.rate_limiter import RateLimiter
from hairspring_services.gateway.access.sessions import Sessions
from hairspring_services.gateway.access.signal_guids import SignalGuids
from hairspring_services.gateway.access.token_cache import TokenCache
from hairspring_services.gateway.access.unauthenticated import UnauthenticatedLimits
from hairspring_services.gateway.applying.applier import Applier
from hairspring_services.gateway.endings import Endings
from hairspring_services.gateway.inbox_writer import InboxWriter
from hairspring_services.gateway.subprocess_pool import PLANS, PREVIEWS, SubprocessPool
from hairspring_services.gateway.tasks.claims import Claims
from hairspring_services.gateway.tasks.reports import Reports
from hairspring_services.gateway.trigger_versions import Versions
from hairspring_services.gateway.views.upcoming import UpcomingFirings
from hairspring_services.gateway.webhooks import Webhooks
from hairspring_services.gateway.work_queues import WorkQueues


class Gateway:
    def __init__(self, service: Service) -> None:
        self.database, self.bus = service.database, service.bus
        self.tokens = TokenCache(service.database, service.config.token or "")
        self.sessions = Sessions(service.database, self.tokens)
        self.signal_guids = SignalGuids(service.database)
        self.audit = Audit(service.database)
        self.unauthenticated = UnauthenticatedLimits()
        self.refusal_limiter = RateLimiter(burst=200, per_second=20)
        self.log_limiter = RateLimiter(
            burst=1, per_second=0.1
        )  # lines in the log that an unauthenticated caller can cause
        self.applier = Applier(service.database, service.bus)
        self.eras = Eras(service.database)
        self.upcoming = UpcomingFirings(service.database)
        self.inbox = InboxWriter(service)
        self.items = WorkQueues(service)
        self.claims, self.reports = Claims(service), Reports(service)
        self.endings = Endings(service)
        self.versions = Versions(service.database)
        self.plans, self.previews = SubprocessPool(service.config, PLANS), SubprocessPool(service.config, PREVIEWS)
        self.webhooks = Webhooks(service.database)
