"""The activity triggers that follow each trigger's runs."""

from collections.abc import Mapping
from typing import NamedTuple

from hairspring_core.definitions.activity import Activity
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import UnreadableDefinition, reading_definition
from hairspring_core.store.definitions.workflows import activity_links
from hairspring_core.values import data


class Followers(NamedTuple):
    """Both are by the upstream trigger's id."""

    activities: Mapping[int, Mapping[int, Activity]]  # and then by the follower's
    unreadable: Mapping[int, str]  # why. Its runs wait, or the follower would miss them


async def load_followers(database: Database) -> Followers:
    activities: dict[int, dict[int, Activity]] = {}
    unreadable: dict[int, str] = {}
    for link in await activity_links(database):
        try:
            with reading_definition(f"the activity source of {link.trigger_name!r}"):
                activity = data.decode_as(link.activity, Activity)
            activities.setdefault(link.upstream_id, {})[link.trigger_id] = activity
        except UnreadableDefinition as error:
            unreadable[link.upstream_id] = str(error)
    return Followers(activities, unreadable)
