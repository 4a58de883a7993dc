"""Shorthands for triggers with constraints. The connection `books` leads to the cluster's own database."""

from support.waiting import until

BOOKS = {"connections": {"books": {"postgres": "BOOKS"}}}
GO = {"external": {"name": "go"}}


def open_books(cluster):
    """Before the cluster starts."""
    cluster.environment["HAIRSPRING_SECRET_BOOKS"] = cluster.database_url
    return cluster


def count(query, *params, value=1, **options):
    return {"connection": "books", "query": query, "params": list(params), "value": value, "every": "50ms", **options}


def rows(tag, **options):
    return {"count": count("select count(*) from staged where tag = $1", tag, **options)}


async def prepare(user):
    await user.cluster.sql("create table if not exists staged (tag text)")
    await user.apply(BOOKS)


async def stage(user, tag, number=1):
    await user.cluster.sql("insert into staged select $1 from generate_series(1, $2)", tag, number)


async def guids(user, name=None):
    return [shown["guid"] for shown in (await user.trigger(name or user.name))["constraints"] if shown["guid"]]


async def hold(user, *constraints, name=None, **trigger):
    """Defines a trigger, and returns its signals' GUIDs."""
    await user.define(name=name, constraints=list(constraints), **trigger)
    return await guids(user, name)


async def says(user, run_id, words):
    async def reason():
        found = (await user.run(run_id))["reason"] or ""
        return words in found and found

    return await until(reason, f"a reason with {words!r}")


async def kept(user, name=None):
    """How many of each signal the trigger holds, once all that were sent have been taken in."""

    async def taken_in():
        return not await user.cluster.sql("select from hairspring.sent_signals")

    await until(taken_in, "the signals to be taken in")
    return [shown["kept"] for shown in (await user.trigger(name or user.name))["constraints"] if shown["guid"]]


async def ends(user, run_id):
    return (await user.wait(run_id, timeout=30))["state"]


async def states(user, ids):
    return [(await user.run(run_id))["state"] for run_id in ids]
