"""The worker side. It runs in whichever Python has OpenCV, so it needs only Python 3.9 and numpy besides."""

import cv2
import numpy as np

from opgold.extend import Backend, Context, Job, Session, Tensors, refusals


class OpenCvSession(Session):
    def __init__(self, net: cv2.dnn.Net) -> None:
        self.net = net

    def run(self, inputs: Tensors) -> Tensors:
        with refusals():
            for name, array in inputs.items():
                self.net.setInput(array, name)
            names = self.net.getUnconnectedOutLayersNames()
            outputs = self.net.forward(names)
        return {name: np.array(output) for name, output in zip(names, outputs)}


class OpenCvBackend(Backend):
    def load(self, job: Job, context: Context) -> Session:
        cv2.setNumThreads(job.threads or -1)
        source = job.model.path or np.frombuffer(job.model.data, np.uint8)
        with refusals():
            return OpenCvSession(cv2.dnn.readNetFromONNX(source))
