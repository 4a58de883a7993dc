"""What reading retained events needs from the database."""

from msgspec import Struct

from hairspring_core.store.database import Database


class RetainedStreams(Struct, gc=False):
    installation_id: bytes
    streams: list[str]  # users' streams that are being read


async def retained_streams(database: Database) -> RetainedStreams:
    query = """select uuid_send(id) as installation_id, array(select stream from hairspring.stream_positions) as streams
               from hairspring.installation"""
    return await database.one(RetainedStreams, query)
