"""Books invoices. Run it as: python robot.py NAME"""

import asyncio
import sys

from hairspring import Worker

worker = Worker(name=sys.argv[1], pool="accounting", concurrency=1)


@worker.task("book-invoice")
def book(task):
    # Call your ledger here, and give it task.idempotency_key, so that a repeated attempt books nothing twice.
    return {"booked": task.input["number"], "by": worker.name}


asyncio.run(worker.run())
