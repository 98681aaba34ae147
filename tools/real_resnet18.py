"""Takes ResNet18, with timm's trained weights, from PyTorch through every route. Further arguments choose the routes.

It downloads them, and first needs: pip install huggingface_hub safetensors
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import opgold

ROUTES = ["torch.onnx", "coremltools.torch", "litert-torch", "tico", "executorch:portable", "executorch:xnnpack"]


def resnet18(weights: str) -> object:
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self, narrow, wide):
            super().__init__()
            self.conv1, self.bn1 = nn.Conv2d(narrow, wide, 3, wide // narrow, 1, bias=False), nn.BatchNorm2d(wide)
            self.conv2, self.bn2 = nn.Conv2d(wide, wide, 3, 1, 1, bias=False), nn.BatchNorm2d(wide)
            shortcut = [] if narrow == wide else [nn.Conv2d(narrow, wide, 1, 2, bias=False), nn.BatchNorm2d(wide)]
            self.downsample = nn.Sequential(*shortcut)

        def forward(self, x):
            return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()

    net = nn.Sequential()
    layers = {"conv1": nn.Conv2d(3, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64)}
    layers |= {"relu": nn.ReLU(), "maxpool": nn.MaxPool2d(3, 2, 1)}
    for number, (narrow, wide) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        layers[f"layer{number}"] = nn.Sequential(Block(narrow, wide), Block(wide, wide))
    layers |= {"pool": nn.AdaptiveAvgPool2d(1), "flatten": nn.Flatten(), "fc": nn.Linear(512, 1000)}
    for name, layer in layers.items():
        net.add_module(name, layer)
    net.load_state_dict({name: torch.from_numpy(array) for name, array in np.load(weights).items()})
    return net


def main(routes: list[str]) -> int:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "resnet18.npz")
        np.savez(weights, **load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
        model, image = opgold.Torch(resnet18, weights=str(weights)), opgold.uniform(-2, 2, shape=(1, 3, 224, 224))
        results = opgold.check(model, inputs={"image": image}, runtime=routes or ROUTES, timeout=900)
    print(results)
    for result in results:
        print(f"{result.target}: largest error {result.max_error}")
    return 0 if results.ok else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
