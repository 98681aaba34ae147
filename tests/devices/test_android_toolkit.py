"""Finding the user's AAR, which needs no device."""

import pytest

from opgold.devices.android.toolkit import find_aar
from opgold.errors import Unavailable


def test_microsofts_other_packages_in_gradles_cache_are_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("OPGOLD_ANDROID_AAR", str(tmp_path))
    for package in ("mobile-1.18.0", "training-android-1.19.2", "android-qnn-1.22.0", "extensions-android-0.13.0"):
        (tmp_path / f"onnxruntime-{package}.aar").touch()
    with pytest.raises(Unavailable, match="There is no onnxruntime-android-"):
        find_aar()
    (tmp_path / "onnxruntime-release.aar").touch()  # as a build from source names it
    assert find_aar().name == "onnxruntime-release.aar"
    for release in ("1.9.0", "1.17.3"):
        (tmp_path / f"onnxruntime-android-{release}.aar").touch()
    assert find_aar().name == "onnxruntime-android-1.17.3.aar"
    with pytest.raises(Unavailable):
        find_aar("1.18.0")
