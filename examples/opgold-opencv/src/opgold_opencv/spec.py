"""What the host knows of the runtime. It never imports OpenCV."""

from pathlib import Path

from opgold.extend import Repro, Spec

SPEC = Spec(
    "opencv",
    "opgold_opencv.backend:OpenCvBackend",
    distribution="opencv-python-headless",
    module="cv2",
    pins=(("*", "<4.10.0.84", ("numpy<2",)),),
    repro=Repro(Path(__file__).with_name("repro.py.jinja")),
)
