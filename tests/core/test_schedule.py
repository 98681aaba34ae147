"""Whatever the plan, the batches and the failures, each test gets the report of its own job."""

import random
from types import SimpleNamespace

import pytest

from opgold import Case, Onnx
from opgold.engine.connections import Connection
from opgold.engine.schedule import Schedule
from opgold.extend import BadInput, DeviceLost, Runtime
from opgold.sources.tests import case_test
from opgold.suite.target import Target


class Named(str):
    """A job."""

    timeout = 1000


class Echo:
    """Answers each job with itself, and insists that one batch is read before the next is sent."""

    def __init__(self, batch_size, fails=()):
        self.batch_size, self.fails, self.batches, self.busy = batch_size, fails, [], False

    def run(self, jobs):
        assert not self.busy
        self.busy = True
        self.batches.append(list(jobs))
        return self.reports(jobs)

    def reports(self, jobs):
        try:
            for job in jobs:
                if job in self.fails:
                    raise DeviceLost(job)
                yield SimpleNamespace(job=job, by=self)
        finally:
            self.busy = False


def scheduled(executors, count, unready=()):
    def prepare(test, target):
        if test.id in unready:
            raise BadInput(test.id)
        return Named(test.id), object()

    targets = [Target(Runtime("onnxruntime"), f"device{index}") for index in range(len(executors))]
    connections = {
        target: Connection(target, each, None, False) for target, each in zip(targets, executors, strict=True)
    }
    return Schedule(prepare), connections, [case_test(Case(f"c{index}", Onnx(""))) for index in range(count)]


@pytest.mark.parametrize("seed", range(40))
def test_no_report_goes_astray(seed):
    draw = random.Random(seed)
    fails, unready = ({f"c{draw.randrange(12)}" for _ in range(2)} for _ in range(2))
    schedule, connections, tests = scheduled([Echo(draw.choice([1, 1, 3, 50]), fails) for _ in range(2)], 12, unready)
    pairs = [(test, target) for target in connections for test in tests]
    pairs = pairs if seed % 2 else draw.sample(pairs, len(pairs))
    schedule.plan(pairs)
    for test, target in [pair for pair in pairs if draw.random() < 0.8] + draw.sample(pairs, 3):
        connection = connections[target]
        if draw.random() < 0.2:  # a job that no plan has, such as a converter's
            assert schedule.report(connection, Named("other")).job == "other"
        if test.id in fails:
            with pytest.raises(DeviceLost, match=f"^{test.id}$"):
                schedule.report(connection, Named(test.id), (test, target))
        else:
            report = schedule.report(connection, Named(test.id), (test, target))
            assert (report.job, report.by) == (test.id, connection.executor)
        schedule.done(test, target)


@pytest.mark.parametrize(("size", "sent_by_first_report", "batches"), [(1, 2, [1] * 7), (3, 3, [3, 3, 1])])
def test_the_host_runs_one_job_ahead_and_a_device_takes_batches(size, sent_by_first_report, batches):
    schedule, connections, tests = scheduled([executor := Echo(size)], 7)
    ((target, connection),) = connections.items()
    schedule.plan((test, target) for test in tests)
    for test in tests:
        schedule.report(connection, Named(test.id), (test, target))
        schedule.done(test, target)
        assert test is not tests[0] or sum(map(len, executor.batches)) == sent_by_first_report
    assert [len(batch) for batch in executor.batches] == batches
