from types import SimpleNamespace

import pytest

from opgold.extend import BadInput, Missing
from opgold.runtimes.onnxruntime.providers import BuiltIn
from opgold.runtimes.onnxruntime.settings import VERBOSE, WARNING, may_compute_in_float16, session_settings

PROGRAM = {"ModelFormat": "MLProgram"}


def coreml(version, **options):
    return session_settings("coreml", {"provider_options": options}, version).provider


def test_the_cpu_variants_are_quiet_and_add_nothing():
    plain, unoptimised = (session_settings(variant, {}, "1.32.0") for variant in ("", "unoptimised"))
    assert (plain.optimise, unoptimised.optimise) == (True, False)
    assert (plain.provider, plain.config, plain.log_severity) == (None, {}, WARNING)


def test_the_cpu_ignores_an_accelerators_options_so_that_one_case_can_be_timed_on_both():
    options = {"provider_options": PROGRAM, "nnapi_flags": ["CPU_ONLY"]}
    assert session_settings("", options, "1.15.0") == session_settings("", {}, "1.15.0")


@pytest.mark.parametrize(("version", "recorded"), [("1.23.2", False), ("1.24.1", True), ("1.33.0.dev2026", True)])
def test_an_accelerator_logs_verbosely_and_uses_the_assignment_api_where_there_is_one(version, recorded):
    settings = session_settings("xnnpack", {}, version)
    assert settings.log_severity == VERBOSE
    assert settings.record_assignment == ("session.record_ep_graph_assignment_info" in settings.config) == recorded


def test_true_is_written_as_the_runtime_reads_it():
    assert session_settings("", {"session_config": {"a": True, "b": 2}}, "1.32.0").config == {"a": "1", "b": "2"}


def test_the_c_api_gets_disabled_optimisers_as_a_config_entry_from_the_release_that_reads_it():
    settings = session_settings("", {"disabled_optimizers": ["B", "A"]}, "1.17.3")
    assert settings.config_for_c("1.18.0") == {"optimization.disable_specified_optimizers": "A;B"}
    with pytest.raises(Missing, match=r"1\.18"):
        settings.config_for_c("1.17.3")


def test_a_ban_on_fallback_is_not_silently_ignored():
    with pytest.raises(Missing, match=r"1\.16"):
        session_settings("coreml", {"session_config": {"session.disable_cpu_ep_fallback": 1}}, "1.15.1")


@pytest.mark.parametrize(
    ("names", "flags"),
    [((), 0), ("USE_FP16", 1), (["USE_NCHW"], 2), (["NNAPI_FLAG_CPU_DISABLED"], 4), (["CPU_ONLY", "CPU_DISABLED"], 12)],
)
def test_nnapi_flags(names, flags):
    assert session_settings("nnapi", {"nnapi_flags": names}, "1.21.0").provider.flags == flags


def test_xnnpack_gets_the_number_of_threads_for_its_own_pool():
    assert session_settings("xnnpack", {}, "1.21.0", threads=1).provider.options == {"intra_op_num_threads": "1"}


def test_core_ml_takes_named_options_from_1_21_and_flags_before():
    options = {**PROGRAM, "MLComputeUnits": "CPUOnly", "RequireStaticInputShapes": True}
    new, old = coreml("1.21.0", **options), coreml("1.20.1", **options)
    assert (new.flags, new.options) == (None, {**options, "RequireStaticInputShapes": "1"})
    assert (old.flags, old.options) == (0x19, {})
    assert coreml("1.15.1", ModelFormat="NeuralNetwork", MLComputeUnits="ALL").flags == 0


@pytest.mark.parametrize(
    ("version", "options", "needed"),
    [
        ("1.17.3", PROGRAM, "1.18"),
        ("1.19.2", {"MLComputeUnits": "CPUAndGPU"}, "1.20"),
        ("1.20.1", {"MLComputeUnits": "CPUAndNeuralEngine"}, "1.21"),
        ("1.20.1", {"ProfileComputePlan": 1}, "1.21"),
    ],
)
def test_a_core_ml_option_that_the_release_lacks_is_unavailable(version, options, needed):
    with pytest.raises(Missing, match=f"needs onnxruntime {needed} or later"):
        coreml(version, **options)


def test_python_names_core_mls_old_flags_in_text_and_cannot_before_1_19():
    def providers(version, **options):
        return BuiltIn(SimpleNamespace(__version__=version)).attach(coreml(version, **options), None)

    name = "CoreMLExecutionProvider"
    assert providers("1.17.3") == [(name, {})]
    assert providers("1.21.0", **PROGRAM) == [(name, PROGRAM)]
    assert providers("1.19.2", **PROGRAM, MLComputeUnits="CPUOnly") == [
        (name, {"flags": "COREML_FLAG_USE_CPU_ONLY|COREML_FLAG_CREATE_MLPROGRAM"})
    ]
    with pytest.raises(Missing, match=r"1\.19"):
        providers("1.18.1", **PROGRAM)
    with pytest.raises(Missing, match=r"1\.21"):
        providers("1.20.1", EnableOnSubgraphs=1)


@pytest.mark.parametrize(
    ("variant", "options", "message"),
    [
        ("nnapi", {"nnapi_flags": ["CPU_DISABLE"]}, "Choices: USE_FP16"),
        ("nnapi", {"nnapi_flags": 4}, "a list of names"),
        ("nnapi", {"provider_options": {"flags": 4}}, "Use nnapi_flags"),
        ("coreml", {"provider_options": {"ModelFormat": "mlprogram"}}, "Choices: NeuralNetwork, MLProgram"),
        ("", {"session_config": ["a=1"]}, "takes a dict"),
    ],
)
def test_a_malformed_option_is_explained(variant, options, message):
    with pytest.raises(BadInput, match=message):
        session_settings(variant, options, "1.32.0")


@pytest.mark.parametrize(
    ("variant", "options", "half"),
    [
        ("nnapi", {}, False),
        ("nnapi", {"nnapi_flags": ["USE_FP16"]}, True),
        ("coreml", {}, True),
        ("coreml", {"provider_options": {"MLComputeUnits": "CPUOnly"}}, False),
        ("coreml", {"provider_options": PROGRAM}, False),
        ("webgpu", {"nnapi_flags": ["USE_FP16"]}, False),
    ],
)
def test_which_options_allow_half_precision(variant, options, half):
    assert may_compute_in_float16(variant, options) is half
