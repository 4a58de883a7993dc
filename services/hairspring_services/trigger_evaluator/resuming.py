"""Finds the evaluator's place in the stream, and notices when the stream is not the one it left."""

from hairspring.bus.stream import Position, Stream


async def lost_place(stream: Stream, position: Position) -> Position | None:
    """None if the stream goes on from the position. Otherwise, where to go on from instead.

    A restored stream that has regrown looks healthy by its bounds, so it is the message's time that is compared.
    """
    state = await stream.state()
    if position.sequence == 0 or state.first == position.sequence + 1:
        return None
    if await stream.time_at(position.sequence) == position.time:
        return None
    sequence = await stream.first_after(position.time, state.first, state.last.sequence + 1) - 1
    found = Position(sequence, (await stream.time_at(sequence) if sequence else None) or position.time)
    return None if found == position else found
