"""What a test needs around it in order to run."""

from dataclasses import dataclass, field

from opgold.engine.cache import Cache
from opgold.engine.connections import Connections
from opgold.engine.oracle import Oracle
from opgold.engine.schedule import Schedule
from opgold.golden.store import GoldenStore

DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True)
class Harness:
    connections: Connections
    schedule: Schedule
    cache: Cache
    oracle: Oracle
    timeout: float  # seconds for each stage, unless the case has its own
    update_golden: bool
    record_budgets: bool
    updated: set[GoldenStore] = field(default_factory=set)  # to be flushed at the end
