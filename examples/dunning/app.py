"""The same as hairspring.yaml, as a function."""

from hairspring import Context, Worker

worker = Worker()

INVOICE = "{{ event.data.invoice }}"
UNPAID = {
    "event": {"topic": "invoice.payment_failed"},
    "key": INVOICE,
    "dedupe": {"by": INVOICE, "for": "30d"},
    "delay": "3d",
    "cancel_on": {"topic": "invoice.paid", "key": INVOICE, "lookback": "30d"},
}


@worker.workflow(triggers={"unpaid-invoice": UNPAID})
async def chase(ctx: Context, invoice: str) -> None:
    await ctx.publish("dunning.reminder", {"invoice": invoice})
    await ctx.sleep("7d")
    await ctx.publish("dunning.suspend", {"invoice": invoice})
