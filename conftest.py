"""Loads the plugin, and gives its options their short names: --device for --opgold-device, and so on."""

from opgold.plugin.options import add_short_options

pytest_plugins = ["opgold.plugin"]


def pytest_addoption(parser):
    add_short_options(parser)
    parser.addoption("--no-skips", action="store_true", help="in tests/, fail where a missing program would skip")
    parser.addoption(
        "--pytorch", action="store_true", help="in tests/, install every converter from PyTorch and test it"
    )
    parser.addoption("--qualcomm", action="store_true", help="in tests/, install Qualcomm's libraries and test on them")
