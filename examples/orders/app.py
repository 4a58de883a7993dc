"""An order that is paid for, approved if it is large, and shipped. If it fails, the stock and the money go back."""

from dataclasses import dataclass
from decimal import Decimal

from hairspring import Context, Worker

worker = Worker(pool="orders")


@dataclass
class Payment:
    reference: str
    amount: Decimal


def reserve(order: str) -> str:
    print("reserving stock for", order)
    return f"stock-{order}"


def release(reservation: str) -> None:
    print("releasing", reservation)


def charge(order: str, amount: Decimal, idempotency_key: str) -> Payment:
    print("charging", amount, "for", order)  # a payment provider would take the key, and so charge once
    return Payment(idempotency_key, amount)


def refund(payment: Payment) -> None:
    print("refunding", payment.amount)


def ship(reservation: str, carrier: str) -> str:
    print("shipping", reservation, "by", carrier)
    return f"{carrier}-{reservation}"


@worker.workflow(
    trigger={"event": {"topic": "orders.placed"}, "key": "{{ inputs.order }}", "concurrency": {"per_key": 1}}
)
async def fulfil(ctx: Context, order: str, amount: Decimal) -> dict[str, object]:
    reservation = await ctx.step("reserve", reserve, order, undo=release)
    payment = await ctx.step("charge", charge, order, amount, undo=refund)
    carrier = "post"
    if payment.amount > 500:
        fields = {"carrier": {"choices": ["post", "courier"], "default": "courier"}}
        decision = await ctx.approval(f"Ship order {order}, worth {amount}?", fields=fields, timeout="2d")
        carrier = decision["fields"]["carrier"]
    return {"parcel": await ctx.step("ship", ship, reservation, carrier), "paid": payment.amount}
