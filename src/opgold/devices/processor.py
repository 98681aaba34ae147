"""The facts about a processor that decide which kernels a runtime picks."""


def processor_facts(arch: str, features: str) -> dict[str, bool]:
    """`features` is any text that names them as Linux's /proc/cpuinfo or an Intel Mac's sysctl does."""
    names = set(features.lower().split())
    if arch != "x86_64":
        return {"native_fp16": "asimdhp" in names, "dot_product": "asimddp" in names}
    # Without VNNI, AVX2's kernels saturate sums of 8-bit products.
    vnni = any(name.endswith("vnni") for name in names)
    return {"native_fp16": False, "avx2": "avx2" in names, "avx512": "avx512f" in names, "vnni": vnni}
