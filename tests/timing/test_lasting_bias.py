"""What pairing cannot cancel, on made-up processes with a made-up clock: nothing here depends on the real one."""

import os
import random
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from opgold import Onnx
from opgold.devices.base import Slot
from opgold.engine.timing import Side, describe, measure
from opgold.extend import Artifact, Executor, Job, Runtime, WorkerExecutor
from opgold.worker import measure as worker_measure

pytestmark = pytest.mark.usefixtures("own_lock_and_shuffles")

US = 1e-6
COMPARE = [1 / 1.05, 1.05]
# What a process adds to each call, all its life.
BIASES = {
    "none": lambda draw: 0.0,
    "slight": lambda draw: draw.gauss(0, 0.15 * US),
    "spread": lambda draw: draw.uniform(0, 8 * US),
    "two speeds": lambda draw: draw.choice([0, 8 * US]),
}


class Worker(Executor):
    """Each process draws a bias for each model that it loads."""

    build = run = None
    long_lived = True

    def __init__(self, seed, bias="none", cold=0.0):
        self.draw, self.bias, self.cold = random.Random(seed), BIASES[bias], cold
        self.spent, self.starts, self.loaded, self.slots = 0.0, 1, {}, []

    def restart(self):
        self.spent, self.starts, self.loaded = self.spent + 0.1, self.starts + 1, {}

    def time(self, slots):
        self.slots += slots
        return [self.sample(slot) for slot in slots]

    def sample(self, slot):
        if slot.job not in self.loaded:
            self.loaded[slot.job] = slot.job.options["cost"] + self.bias(self.draw)
        seconds = (self.loaded[slot.job] + self.cold / slot.repeats) * self.draw.lognormvariate(0, 0.03)
        self.spent += seconds * slot.repeats
        return seconds


class Runner(Worker):
    """Each call is a launch."""

    long_lived = False
    restart = Executor.restart

    def time(self, slots):
        Worker.restart(self)
        return super().time(slots)


def side(executor, cost):
    return Side(executor, Job(Artifact("onnx"), {}, options={"cost": cost}))


def timed(ours, baseline, limits=COMPARE, seconds=None):
    executors = {each.executor for each in (ours, baseline) if isinstance(each, Side)}
    return measure(ours, baseline, limits, seconds, clock=lambda: sum(each.spent for each in executors))


def two_workers(seed, bias, cost, baseline):
    return side(Worker(2 * seed, bias), cost), side(Worker(2 * seed + 1, bias), baseline)


def word(measurement):
    return "faster" if measurement.ratio.high < 1 / 1.05 else measurement.ratio.against(1.05)


@pytest.mark.parametrize("bias", ["spread", "two speeds"])
@pytest.mark.parametrize("cost", [10 * US, 100 * US])
def test_a_model_is_neither_slower_nor_faster_than_itself(bias, cost):
    words = Counter(word(timed(*two_workers(seed, bias, cost, cost), seconds=2.5)) for seed in range(100))
    assert words["slow"] + words["faster"] <= 1


def test_a_lucky_process_does_not_hide_a_slowdown():
    words = {word(timed(*two_workers(seed, "two speeds", 23 * US, 15 * US))) for seed in range(50)}
    assert words <= {"slow", "inconclusive"}


@pytest.mark.parametrize(
    ("bias", "cost", "expected"),
    [("spread", 30, "slow"), ("spread", 5, "faster"), ("slight", 17, "slow"), ("slight", 15, "within")],
)
def test_a_small_model_still_gets_a_verdict(bias, cost, expected):
    assert {word(timed(*two_workers(seed, bias, cost * US, 15 * US))) for seed in range(20)} == {expected}


@pytest.mark.parametrize(("cost", "baseline"), [(1100, 1000), (1000, 1000), (60, 15), (200, 100)])
def test_nothing_is_restarted_where_no_bias_could_change_the_answer(cost, baseline):
    sides = two_workers(0, "slight", cost * US, baseline * US)
    assert word(timed(*sides)) != "inconclusive"
    assert [each.executor.starts for each in sides] == [1, 1]


def test_the_record_counts_the_processes_and_all_their_rounds():
    sides = two_workers(0, "none", 18 * US, 15 * US)
    entry = timed(*sides).record("the baseline", 1.05)
    assert [each.executor.starts for each in sides] == [entry["processes"]] * 2 == [5, 5]
    assert describe(entry).endswith("180 rounds in 5 processes")
    del entry["processes"]  # as older results have it
    assert describe(entry).endswith("180 rounds")


def test_restarts_end_at_the_time_cap():
    sides = two_workers(0, "spread", 16 * US, 15 * US)
    assert word(timed(*sides, seconds=4)) == "inconclusive"
    assert 3.5 < sum(each.executor.spent for each in sides) < 4.5


def test_a_slow_side_is_not_given_a_quick_ones_rounds():
    assert len(timed(*two_workers(0, "none", 15 * US, 1.5), limits=[1e-5]).times) == 15


@pytest.mark.parametrize("kind", [Worker, Runner])
def test_two_models_in_one_process_or_launch_are_sampled_afresh_too(kind):
    executors = [kind(seed, "two speeds") for seed in range(30)]
    assert "slow" not in {word(timed(side(each, 15 * US), side(each, 15 * US), [1.05], 2)) for each in executors}


def test_runners_that_take_turns_are_fresh_already():
    found = timed(side(Runner(0), 18 * US), side(Runner(1), 15 * US))
    assert (word(found), found.processes, len(found.times)) == ("slow", 1, 20)


def test_a_fixed_time_is_held_against_the_typical_process():
    # Processes take 15 to 23 µs, so a budget of 21 holds and one of 17 does not, whichever comes first.
    for budget, never in ((21 * US, "slow"), (17 * US, "within")):
        sides = [side(Worker(seed, "spread"), 15 * US) for seed in range(30)]
        assert never not in {timed(each, budget, [1.0], 5).ratio.against(1.0) for each in sides}


def test_a_recorded_time_is_that_of_the_typical_process():
    for seed in range(10):
        assert timed(side(Worker(seed, "spread"), 15 * US), US, [], 4).ratio.value == pytest.approx(19, abs=2)


@pytest.mark.parametrize("cost", [15 * US, 950 * US])
def test_sides_of_like_speed_share_a_samples_own_cost_equally(cost):
    sides = side(Worker(0, cold=40 * US), cost * 1.2), side(Worker(1, cold=40 * US), cost)
    timed(*sides)
    assert len({slot.repeats for each in sides for slot in each.executor.slots[2:]}) == 1


def test_a_disturbed_first_call_does_not_set_the_repeats():
    class Disturbed(Worker):
        def sample(self, slot):
            return super().sample(slot) + (0.004 if len(self.slots) == 1 else 0)

    worker = Disturbed(0)
    timed(side(worker, 15 * US), 1.0)
    assert worker.slots[-1].repeats > 50


def test_the_calls_that_refill_the_caches_are_not_timed(monkeypatch):
    costs, spent = iter([9, 3] + [1] * 100), []
    monkeypatch.setattr(worker_measure, "time", SimpleNamespace(perf_counter=lambda: sum(spent)))
    assert worker_measure.seconds_per_call(lambda: spent.append(next(costs)), 20) == 1


def test_a_real_worker_restarts_as_another_process():
    inputs = {"x": np.float32([1])}
    job = Job(Onnx("y = Neg(x)").build(inputs), inputs)
    with closing(WorkerExecutor(Runtime.parse("onnxruntime"), print)) as executor:
        executor.time([Slot(job, 1)])
        old = executor._worker.ready()._process.pid
        executor.restart()
        with pytest.raises(ProcessLookupError):
            os.kill(old, 0)
        assert executor.time([Slot(job, 1)])[0] > 0
        assert [report.outputs["y"] for report in executor.run([job])] == [-1]
