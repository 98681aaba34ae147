"""Results files made to order, and the reports built from them."""

import json
from itertools import count

from opgold import Result
from opgold.engine.results_file import FORMAT
from opgold.report.contents import Report
from opgold.report.inputs import pair_files

LINUX = {"system": "linux", "arch": "x86_64", "hardware": "A processor"}
ISSUE = "https://github.com/acme/runtime/issues/7"
WRONG = {"outcome": "wrong", "verdict": "regressed", "message": "y: 1 of 4 differ"}
KNOWN = {**WRONG, "verdict": "known", "tracks_bug": True}
SKIPPED = {"outcome": "unavailable", "verdict": "skipped", "message": "Needs a Mac."}

_minutes = count()


def result(case="a", version="1.2", **fields):
    usual = {"runtime": "onnxruntime", "device": "host", "stage": "compare", "outcome": "ok", "verdict": "pass"}
    return Result(case=case, version=version, **{**usual, "environment": LINUX, **fields}).record()


def timed(ratio, limit=2.0, conclusion="within"):
    interval = {"ratio": ratio, "low": ratio * 0.98, "high": ratio * 1.02}
    times = {"ms": ratio, "against_ms": 1.0, "rounds": 20}
    return {"timing": [{"against": "1 ms", "limit": limit, "conclusion": conclusion, **interval, **times}]}


def differs(kind, **fields):
    return {"mismatches": [{"output": "y", "kind": kind, "cause": "runtime", **fields}]}


def placed(taken, left):
    providers = {"NPU": {"nodes": taken, "partitions": 1}, "CPU": {"nodes": left, "operators": {"Pad": left}}}
    return {"placement": {"accelerator": "NPU", "providers": providers}}


def write_run(path, *records):
    """Each run is later than those written before it."""
    hours, minutes = divmod(next(_minutes), 60)
    stamp = {"run": path.stem, "time": f"2030-01-{hours // 24 + 1:02}T{hours % 24:02}:{minutes:02}:00+00:00"}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"format": FORMAT, **record, **stamp}) + "\n" for record in records))
    return path


def build(*results, baseline=(), partial=False):
    warnings = []
    return Report(pair_files(results, baseline, warnings.append), warnings, partial=partial)


def changes(report):
    return {(change.record.case, change.kind.value, change.regression) for change in report.changes}
