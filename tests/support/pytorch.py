"""PyTorch is a large install, so the tests use the environments that are there, and never make one."""

import pytest

from opgold.devices import environments
from opgold.suite.target import Runtime
from support.needs import need


def need_route(name, *, in_ci=True):
    """Returns its Python. `in_ci=False` is for those that only tox's `pytorch` environment installs."""
    runtime = Runtime.parse(name)
    cure = f"{runtime.name}, which brings PyTorch: pytest suites/pytorch/routes.py --runtime {runtime.name}"
    if not environments.is_made(runtime) and not in_ci:
        pytest.skip(f"Not installed: {cure}")
    need(environments.is_made(runtime), cure)
    return environments.release_for(runtime).folder / "bin" / "python"


def two_ways(exported, eager="x"):
    """A module that gives one expression of x when it runs, and another while it is exported."""
    import torch

    class TwoWays(torch.nn.Module):
        def forward(self, x):
            return eval(exported if torch.compiler.is_exporting() else eager, {"x": x, "torch": torch})

    return TwoWays()


def computing(expression):
    import torch

    class Computing(torch.nn.Module):
        def forward(self, x):
            return eval(expression, {"x": x, "torch": torch})

    return Computing()
