import pytest

from opgold.devices.processor import processor_facts


@pytest.mark.parametrize(
    ("arch", "features", "true"),
    [
        ("x86_64", "flags\t: sse4_2 avx", set()),
        ("x86_64", "flags\t: avx f16c avx2 sha_ni", {"avx2"}),
        ("x86_64", "flags\t: avx2 avx_vnni", {"avx2", "vnni"}),
        ("x86_64", "flags\t: avx2 avx512f avx512bw", {"avx2", "avx512"}),
        ("x86_64", "BMI1 AVX2 AVX512F AVX512VNNI", {"avx2", "avx512", "vnni"}),  # an Intel Mac
        ("arm64", "Features\t: fp asimd", set()),
        ("arm64", "Features\t: fp asimd fphp asimdhp asimddp", {"native_fp16", "dot_product"}),
    ],
)
def test_facts_follow_the_features(arch, features, true):
    assert {name for name, value in processor_facts(arch, features).items() if value} == true
