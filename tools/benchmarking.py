"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from opgold.devices.host_device import host_hardware

BIN = Path(sys.executable).parent
PEAKS_MB: list[float] = []  # of each command that `run` has run
# All that suites/ort held at commit 2823f11: a set that stays the same as that folder grows.
FIRST_REPORTS = """
    average_pool_ceil_divisor cast_div_mul_dangling cast_int_bool_chain conv_same_dilation
    conv_transpose_same_output_padding dequantised_conv_weights div_zero_dead_branch gather_nd_batch_mismatch
    gemm_identity_transpose layer_norm_keepdims layer_norm_rank_one matmul_empty_vector max_fp16_nan
    max_pool_ceil_extra_window max_pool_valid_ceil pad_max_pool_fusion pad_reflect_wide pool_pad_as_large_as_kernel
    qdq_conv_bias_scale qdq_int32_propagation qdq_resize_linear relu_clip_double reshape_allowzero_fusion
    resize_nearest_tie rms_norm_scale_broadcast split_omitted_outputs
"""
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would time the compiler


def suite_of(test_id: str) -> str:
    return Path(test_id.partition("::")[0]).stem


def machine() -> str:
    return f"{host_hardware().model}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"


def run(command: Sequence[object], cwd: Path, statuses: Sequence[int] = (0,)) -> float:
    """Wall seconds of a command, which must end as expected: a run that failed early would look fast."""
    began = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        output = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
    PEAKS_MB.append(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    if (code := os.waitstatus_to_exitcode(status)) not in statuses:
        sys.exit(f"{command} ended with {code}:\n{output[-6000:]}")
    return time.perf_counter() - began


def medians(commands: Mapping[str, Sequence[object]], cwd: Path, rounds: int) -> dict[str, float]:
    """Takes turns, after one round of warm-up, so that a change of load falls on all alike."""
    times = [{name: run(command, cwd) for name, command in commands.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in times[1:]) for name in commands}
