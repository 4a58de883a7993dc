"""JetStream streams that the user already owns."""

import re

from hairspring_core.definitions.fields import Faults, Spec, Text


class StreamSource(Spec, frozen=True):
    """A stream that already exists. Its subjects are the topics."""

    stream: Text

    def faults(self) -> Faults:
        if re.search(r"[\s.*>/\\\x00-\x1f\x7f-\x9f]", self.stream) or len(self.stream.encode()) > 255:
            yield ("stream",), "takes a stream's name, like ORDERS: up to 255 bytes, with no space, dot, *, > or slash"
