"""A paged API on loopback for polls to read, and shorthands for defining them."""

from contextlib import asynccontextmanager

from aiohttp import web

from support.user import NOTE
from support.waiting import until

ID = "{{ event.data.id }}"
FROM_ZERO = {"from": "{{ event.data.at }}", "since": 0}


def items(numbers, at=None):
    return [{"id": number, "at": number if at is None else at} for number in numbers]


class Api:
    """Gives the items whose `at` is `since` or later, newest first, and names the next page as its path says."""

    def __init__(self):
        self.items, self.requests, self.size = [], [], 10
        self.fault = None  # may answer a request in the API's place

    async def handle(self, request):
        self.requests.append(request)
        page = int(request.query.get("page", 0))
        if self.fault and (reply := await self.fault(request, page)) is not None:
            return reply
        found = self.items
        if (since := request.query.get("since")) is not None:
            found = [item for item in found if item["at"] >= type(item["at"])(since)]
        found = found[::-1]
        body, headers = {"data": found[page * self.size :][: self.size], "next": None}, {}
        if len(found) > (page + 1) * self.size:
            following = request.rel_url.update_query(page=page + 1)
            if request.path == "/link":
                headers["Link"] = f'<{self.url}{following}>; rel="next"'
            else:
                body["next"] = page + 1 if request.path == "/token" else str(following)
        return web.json_response(body, headers=headers)

    def poll(self, paging="url", http=(), **options):
        onward = {"url": {"next": "next"}, "token": {"next": "next", "next_param": "page"}, "link": {}}[paging]
        poll = {"every": "100ms", "id": ID, "cursor": FROM_ZERO, **options}
        query = {"query": {"since": "{{ cursor }}"}} if poll["cursor"] else {}
        poll["http"] = {"url": f"{self.url}/{paging}", "items": "data", **query, **onward, **dict(http)}
        return {name: value for name, value in poll.items() if value is not None}


@asynccontextmanager
async def serving_api():
    api = Api()
    runner = web.ServerRunner(web.Server(api.handle, access_log=None, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    api.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield api
    await runner.cleanup()


def table_poll(table, **options):
    query = f"select * from {table} where at >= $1"
    sql = {"connection": "shop", "query": query, "params": ["{{ cursor }}"]}
    return {"sql": sql, "every": "100ms", "id": ID, "cursor": FROM_ZERO, **options}


async def define(user, poll, name=None, **trigger):
    name = name or user.name
    document = {"workflows": {name: NOTE}, "triggers": {name: {"workflow": name, "poll": poll, **trigger}}}
    await user.apply(document | ({"connections": {"shop": {"postgres": "SHOP"}}} if "sql" in poll else {}))


async def shown(user, field, name=None):
    return (await user.trigger(name or user.name))[field]


async def polled_again(user, name=None):
    """Returns once a poll that began after this call has ended, and its items have been evaluated."""
    for _ in range(3):  # one may be under way, and the start of the third proves that the second was delivered
        before = await shown(user, "last_polled_at", name)

        async def moved(before=before):
            return await shown(user, "last_polled_at", name) != before

        await until(moved, "another poll")
    await user.settle()


async def fired(user, name=None):
    """The events' ids, in the order of their runs."""
    return [run["event_id"] for run in await user.all_runs(name)]
