"""How each webhook provider signs a delivery, and where it puts the event's type and id."""

from hairspring_core.definitions.webhooks import Webhook
from hairspring_services.gateway.providers.base import Provider
from hairspring_services.gateway.providers.hmacs import GitHub, Hmac, Shopify, Stripe
from hairspring_services.gateway.providers.slack import Slack
from hairspring_services.gateway.providers.standard import Standard
from hairspring_services.gateway.providers.token import Token

_PROVIDERS: dict[str, type[Provider]] = {
    "standard": Standard,
    "github": GitHub,
    "stripe": Stripe,
    "slack": Slack,
    "shopify": Shopify,
    "hmac": Hmac,
    "token": Token,
}


def provider_of(webhook: Webhook) -> Provider:
    return _PROVIDERS[webhook.verify](webhook)
