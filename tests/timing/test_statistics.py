"""Seeded samples and a made-up clock: nothing here depends on the real one."""

import random

import pytest

from opgold.engine.statistics import CONFIDENCE, Interval, ratio_interval, student_t
from opgold.engine.timing import Side, measure
from opgold.extend import Artifact, Executor, Job

pytestmark = pytest.mark.usefixtures("own_lock_and_shuffles")


class NoisyMachine(Executor):
    """Its speed drifts, and one sample in ten meets another process."""

    build = run = None

    def __init__(self, seed, noise=0.05):
        self.draw, self.noise, self.now, self.speed, self.slots = random.Random(seed), noise, 0.0, 1.0, []

    def time(self, slots):
        self.slots += slots
        return [self.sample(slot) for slot in slots]

    def sample(self, slot):
        self.speed = min(max(self.speed * self.draw.lognormvariate(0, 0.02), 0.7), 1.5)
        spike = self.draw.uniform(1.5, 4) if self.draw.random() < 0.1 * bool(self.noise) else 1
        seconds = slot.job.options["cost"] * self.speed * self.draw.lognormvariate(0, self.noise) * spike
        self.now += seconds * slot.repeats
        return seconds

    def compare(self, cost, baseline, limit=1.05, seconds=1.5):
        sides = [Side(self, Job(Artifact("onnx"), {}, options={"cost": each})) for each in (cost, baseline)]
        return measure(*sides, [limit], seconds, clock=lambda: self.now)


@pytest.mark.parametrize(
    ("confidence", "freedom", "t"),
    [(0.95, 1, 12.706), (0.95, 2, 4.303), (0.99, 5, 4.032), (0.998, 10, 4.144), (0.95, 120, 1.980)],
)
def test_students_t_matches_the_printed_tables(confidence, freedom, t):
    assert student_t(confidence, freedom) == pytest.approx(t, abs=1e-3)


def test_slow_needs_the_whole_interval_past_the_budget():
    assert [Interval(1.2, low, high).against(1.1) for low, high in [(1.11, 1.3), (1.1, 1.3), (1.0, 1.1)]] == [
        "slow",
        "inconclusive",
        "within",
    ]


@pytest.mark.parametrize("count", [3, 8, 40])
def test_the_interval_covers_the_true_ratio_as_often_as_it_claims(count):
    draw, trials, missed = random.Random(count), 2000, 0
    for _ in range(trials):
        times, baseline = ([scale * draw.lognormvariate(0, 0.1) for _ in range(count)] for scale in (1.3, 1))
        interval = ratio_interval(times, baseline)
        missed += not interval.low <= 1.3 <= interval.high
    assert missed <= 2.5 * trials * (1 - CONFIDENCE)


def test_swapping_the_sides_inverts_the_interval():
    draw = random.Random(1)
    a, b = ([draw.uniform(1, 2) for _ in range(25)] for _ in range(2))
    assert ratio_interval(a, b).low == pytest.approx(1 / ratio_interval(b, a).high)


@pytest.mark.parametrize(("work", "fewest", "most"), [(1.0, 0, 0), (1.05, 0, 2), (1.1, 90, 100), (1.2, 100, 100)])
def test_how_often_in_100_more_work_is_called_slow(work, fewest, most):
    calls = [NoisyMachine(seed).compare(0.002 * work, 0.002).ratio.against(1.05) for seed in range(100)]
    assert fewest <= calls.count("slow") <= most


def test_rounds_are_paired_and_shuffled_and_stop_once_the_answer_is_clear():
    machine = NoisyMachine(0)
    assert len(machine.compare(0.004, 0.002).times) == 20
    costs = [slot.job.options["cost"] for slot in machine.slots[4:]]
    assert set(zip(costs[::2], costs[1::2], strict=True)) == {(0.004, 0.002), (0.002, 0.004)}
    assert {slot.job.threads for slot in machine.slots} == {1}


def test_an_unclear_answer_stops_at_the_time_cap():
    machine = NoisyMachine(0, noise=0.5)
    assert machine.compare(0.0021, 0.002).ratio.against(1.05) == "inconclusive"
    assert 1.2 < machine.now < 1.8


def test_a_slow_model_gets_five_rounds_before_it_is_called_inconclusive():
    assert len(NoisyMachine(0, noise=0.3).compare(4.2, 4.0).times) == 5


def test_a_slow_model_takes_three_rounds_and_a_quick_one_is_repeated():
    machine = NoisyMachine(0, noise=0)
    assert machine.compare(0.1, 4.0, limit=0.25).ratio.against(0.25) == "within"
    assert len(machine.slots) == 6
    machine.compare(1e-5, 1e-5)
    assert machine.slots[-1].repeats > 50
