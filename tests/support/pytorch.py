"""PyTorch is a large install, so without --pytorch the tests use the environments that are there, and make none."""

from opgold.devices import environments
from opgold.suite.target import Runtime
from support.needs import need


def need_route(name):
    """Returns its Python."""
    runtime = Runtime.parse(name)
    cure = f"{runtime.name}, which brings PyTorch: pytest suites/pytorch/routes.py --runtime {runtime.name}"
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
