"""A Prometheus histogram of seconds for hot paths. It is used from one thread, so it takes no lock."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import REGISTRY
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0, 3600.0)


class Histogram(Collector):
    """A label's values must come from a fixed set, and never from definitions or data."""

    def __init__(self, name: str, documentation: str, *labels: str) -> None:
        self._name, self._documentation, self._labels = name, documentation, labels
        # A count for each bound, one for beyond them all, and then the sum.
        self._series: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0] * (len(_BOUNDS) + 2))
        if not labels:
            self._series[()]
        REGISTRY.register(self)

    def observe(self, seconds: float, labels: tuple[str, ...] = (), times: int = 1) -> None:
        series = self._series[labels]
        series[bisect_left(_BOUNDS, seconds)] += times
        if seconds > 0:  # two machines' clocks can disagree, and a sum must never fall
            series[-1] += seconds * times

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._documentation, labels=self._labels)
        for labels, (*counts, total) in self._series.items():
            family.add_metric(labels, list(zip([*map(str, _BOUNDS), "+Inf"], accumulate(counts), strict=True)), total)
        yield family
