"""`pytest suites/ --device ipad`, from discovery to results, on the stand-ins."""

from support.mac import MODEL_RUNNER, RUNNER
from support.runs import run_pytest
from support.wheels import need_wheel

# The rest need a Core ML provider that takes nodes, or a real device's times, or a minute of conversions, or
# PyTorch, or I/O binding, which only a Python worker has.
# The stand-in iPad says arm64 but runs the host's code, so it would also meet the bugs that only x86 has.
X86_ONLY = "einsum_empty_crash or qdq_int8_output_dtype or transpose_cast_matmul_crash or u8s8_saturation"
LEFT_OUT = f"coreml or nnapi or pytorch or update_inplace or {X86_ONLY}"
CHOSEN = f"fp16-as-neural-network or fp16-falls-back or fp16-package or half_the_size or not ({LEFT_OUT})"


def test_the_suites_run_on_an_ipad(mac, with_onnxruntime):
    need_wheel("coremltools")
    finished = run_pytest("suites/", "--device", "ipad", "-k", f"({CHOSEN}) and not large")
    assert finished.status == 0, finished.output
    records = {record["case"].rpartition("::")[2]: record for record in finished.records}
    assert {each["case"]: each["message"] for each in finished.records if each["verdict"] == "skipped"} == {}
    assert {record["verdict"] for record in finished.records} == {"pass", "known"}
    ran = {record["runtime"] for record in finished.records}
    assert ran > {"onnxruntime", "onnxruntime:coreml", "coreml", "onnxruntime.quantization:static"}
    assert {(each["device"], each["environment"]["hardware"]) for each in finished.records} == {("ipad", "iPad13,8")}
    assert sum(record["case"].startswith("suites/ort/") for record in finished.records) > 20
    rejected = records["fp16-as-neural-network"]
    assert (rejected["outcome"], rejected["verdict"], rejected["observed"]) == ("misplaced", "known", False)
    assert "Input type: [10]" in rejected["message"]
    assert records["fp16-falls-back-with-right-numbers"]["verdict"] == "pass"
    assert list(records["fp16-package"]["placement"]["providers"]) == ["CPU"]
    assert list(mac.files_of(RUNNER).iterdir()) == []
    assert not mac.files_of(MODEL_RUNNER).exists()
