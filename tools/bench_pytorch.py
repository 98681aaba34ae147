"""What a tiny PyTorch module costs on each route once its workers are warm. Further arguments choose the routes."""

import statistics
import sys
import time

import psutil
from benchmarking import machine
from real_resnet18 import ROUTES

from opgold import Session, Torch, uniform

MOST_SECONDS = 2.0
ROUNDS = 5


def tiny(channels: int) -> object:
    from torch import nn

    return nn.Sequential(nn.Conv2d(3, channels, 3), nn.ReLU(), nn.Flatten(), nn.Linear(channels * 36, 4))


def processor_seconds() -> float:
    host = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (host, *host.children(recursive=True)))


def one_check(session: Session, route: str, channels: int) -> tuple[float, float]:
    """Golden, conversion, run and comparison. Each module has another width, so that no cache can answer."""
    wall, processor = time.perf_counter(), processor_seconds()
    results = session.check(Torch(tiny, channels=channels), inputs={"x": uniform(shape=(1, 3, 8, 8))}, runtime=route)
    if not results.ok:
        sys.exit(repr(results))
    return time.perf_counter() - wall, processor_seconds() - processor


def main(routes: list[str]) -> int:
    print(machine())
    slowest = 0.0
    for route in routes or ROUTES:
        with Session(timeout=600) as session:
            first, *warm = [one_check(session, route, 4 + number) for number in range(ROUNDS + 1)]
        wall, processor = map(statistics.median, zip(*warm, strict=True))
        print(f"{route}: warm {wall:.2f} s ({processor:.2f} s of processor), first {first[0]:.0f} s ({first[1]:.0f} s)")
        slowest = max(slowest, wall)
    return int(slowest > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
