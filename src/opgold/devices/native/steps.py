"""The steps of a request, and what a reply says of each."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from opgold.devices.native.records import Record, c_string, read_value, record, value_records
from opgold.runtimes.onnxruntime.placement import providers_in_order
from opgold.runtimes.onnxruntime.settings import VERBOSE, Provider, session_settings
from opgold.worker.backend import Missing
from opgold.worker.job import TOO_SLOW, Job, Report, Tensors

# The runner counts in nanoseconds and bytes.
_MEASURES = {
    "load": ("load_s", 1e9),
    "first-run": ("first_run_s", 1e9),
    "sample": ("seconds", 1e9),
    "peak-memory": ("peak_memory_mb", 2**20),
}
_LONGEST_LIMIT = 2**31 - 1


@dataclass(frozen=True)
class Step:
    """One thing for the runner to do. It answers each with one result."""

    tag: str
    timeout: float  # seconds for each of its stages
    fields: Sequence[str | int] = ()
    body: bytes = b""
    job: Job | None = None  # whose model is its first field
    runs: int = 1  # at most; each is a stage

    def encode(self, patience: float, *model: str) -> bytes:
        limit = max(1, round(min(self.timeout * patience * 1000, _LONGEST_LIMIT)))
        return record(self.tag, limit, *model, *self.fields) + self.body + record("end")


def job_step(tag: str, job: Job, version: str, plugins: Collection[str]) -> Step:
    """A `run` or a `keep`. Raises `Missing` for what cannot be done here, and `BadInput` for a malformed option."""
    settings = session_settings(job.variant, job.options, version, job.threads)
    if settings.io_binding:
        raise Missing("The C runner has no io_binding. Run this case on the host, or without that option.")
    body = [record("threads", job.threads)]
    body += [record("option", *entry) for entry in settings.session_options.items()]
    body += [record("config", *map(c_string, entry)) for entry in settings.config_for_c(version).items()]
    if not settings.optimise:
        body.append(record("unoptimised"))
    if settings.log_severity == VERBOSE:
        body.append(record("verbose"))
    if settings.record_assignment:
        body.append(record("assignment"))
    if settings.needs_profile and tag == "run":
        body.append(record("profile"))
    if settings.provider:
        body.append(_provider_record(settings.provider, plugins))
    body.append(_input_records(job.inputs))
    if tag != "run":
        return Step(tag, job.timeout, body=b"".join(body), job=job)
    fed = [record("input", c_string(name)) + record("fed", c_string(source)) for name, source in job.feedback.items()]
    for inputs in job.further:
        body += [record("next"), _input_records(inputs), *fed]
    passes = [job.repeat, round(job.slow_s * 1000)]
    return Step(tag, job.timeout, passes, b"".join(body), job, job.repeat * (1 + len(job.further)))


def _input_records(inputs: Tensors) -> bytes:
    """An optional input is absent by being left out."""
    given = {name: value for name, value in inputs.items() if value is not None}
    return b"".join(record("input", c_string(name)) + value_records(value) for name, value in given.items())


def _provider_record(provider: Provider, plugins: Collection[str]) -> bytes:
    if provider.flags is not None:
        return record("flagged-provider", provider.short_name, provider.flags)
    options = [c_string(text) for option in provider.options.items() for text in option]
    if provider.name in plugins:
        return record("plugin-provider", provider.name, *options)
    return record("provider", provider.short_name, *options)


@dataclass
class Answers:
    """A reply's reports: one for each step that ended, and the stage of the step that did not."""

    reports: list[Report] = field(default_factory=list)
    unfinished_stage: str | None = None
    runs_begun: int = 0  # by the step that did not end


def read_answers(records: Iterator[Record]) -> Answers:
    answers = Answers()
    pending: list[Record] = []
    for each in records:
        pending.append(each)
        if each.tag == "stage":
            answers.unfinished_stage = each.text()
            answers.runs_begun += each.text() == "run"
        elif each.tag == "result":
            answers.reports.append(replace(_report(pending), runs_begun=answers.runs_begun))
            pending, answers.unfinished_stage, answers.runs_begun = [], None, 0
    return answers


def _report(step: list[Record]) -> Report:
    *body, result = step
    report = Report(result.text(0), "start", result.text(1).strip())
    report.log = _file_in(body, "log")
    report.stage = [each.text() for each in body if each.tag == "stage"][-1]
    if report.status != "ok":
        return report  # its outputs may stop halfway
    records, details = iter(body), report.details
    if profile := _file_in(body, "profile"):
        details["execution"] = providers_in_order(profile)
    runs: list[Tensors] = []
    for each in records:
        match each.tag:
            case "outputs":
                runs.append({})
            case "output":
                runs[-1][each.text()] = read_value(records)
            case "measure":
                name, unit = _MEASURES[each.text()]
                report.measures[name] = int(each.fields[1]) / unit
            case "assignment":
                details["assignment"] = []
            case "partition":
                provider, *operators = map(bytes.decode, each.fields)
                details["assignment"].append({"provider": provider, "operators": operators})
            case "version":
                details["version"] = each.text()
            case "provider":
                details.setdefault("providers", []).append(each.text())
            case "nnapi-device":
                details.setdefault("nnapi_devices", []).append({"name": each.text(0), "type": each.text(1)})
    if runs:
        report.outputs, report.later = runs[0], [*runs[1:]]
        report.unrepeated = TOO_SLOW  # the runner has no other reason
    return report


def _file_in(records: list[Record], tag: str) -> str:
    return b"".join(each.fields[0] for each in records if each.tag == tag).decode(errors="replace")
