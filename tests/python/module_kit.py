"""PyTorch modules with random weights, and their exports."""

import onnx
import pytest

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


class Calling(nn.Module):
    """A function of the module and its input, with submodules by name."""

    def __init__(self, function, **modules):
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x):
        return self.function(self, x)


class PyramidPooling(nn.Module):
    """PSPNet's head, on features an eighth the size of the image."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 32, 8, 8), nn.ReLU())
        self.levels = nn.ModuleList(
            nn.Sequential(nn.AdaptiveAvgPool2d(size), nn.Conv2d(32, 8, 1), nn.ReLU())
            for size in (1, 2, 3, 6)
        )
        self.classify = nn.Conv2d(64, 4, 3, padding=1)

    def forward(self, x):
        x = self.features(x)
        levels = [F.interpolate(level(x), x.shape[2:], mode="bilinear") for level in self.levels]
        return self.classify(torch.cat([x, *levels], 1))


class LinkNet(nn.Module):
    """Each decoder is called with the size of the encoder's tensor that is added to it."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.encoders = nn.ModuleList(nn.Conv2d(8, 8, 3, 2, 1) for _ in range(3))
        self.decoders = nn.ModuleList(nn.ConvTranspose2d(8, 8, 3, 2, 1) for _ in range(3))
        self.norms = nn.ModuleList(nn.BatchNorm2d(8) for _ in range(3))

    def forward(self, x):
        skips = [self.stem(x)]
        for encoder in self.encoders:
            skips.append(encoder(skips[-1]).relu())
        y = skips.pop()
        for decoder, norm in zip(self.decoders, self.norms, strict=True):
            skip = skips.pop()
            y = norm(decoder(y, output_size=skip.size())).relu() + skip
        return y


def torchvision_model(name, **options):
    import torchvision

    with torch.device("meta"):
        model = torchvision.models.get_model(name, num_classes=10, **options)
        if name.startswith("vgg"):
            # The hidden layers, which follow all pooling, would take 480 MB.
            model.classifier = nn.Linear(512 * 7 * 7, 10)
    return model.to_empty(device="cpu")


def timm_model(name):
    import timm

    return timm.create_model(name, num_classes=10)


def randomised(model):
    """Weights and statistics under which the signal neither dies out nor grows."""
    torch.manual_seed(0)
    for module in model.modules():
        if hasattr(module, "reset_parameters"):
            module.reset_parameters()
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight)
    return model.eval()


def export(model, shape, path, exporter, dynamic, opset=18):
    axes = dict(enumerate("HWD"[: len(shape) - 2], 2)) if dynamic else {}
    options = {"dynamo": False, "dynamic_axes": {"x": axes}}
    if exporter == "dynamo":
        options = {"dynamic_shapes": (axes or None,), "verbose": False}
    if exporter == "aten":
        options["operator_export_type"] = torch.onnx.OperatorExportTypes.ONNX_ATEN_FALLBACK
    example = (torch.randn(shape),)
    torch.onnx.export(model, example, path, input_names=["x"], opset_version=opset, **options)
    return path


def simplified(path, tool):
    """The model after onnxsim or onnxslim, without any name or record of its past."""
    import onnxsim
    import onnxslim

    model = onnx.load(path)
    model = onnxsim.simplify(model)[0] if tool == "onnxsim" else onnxslim.slim(model)
    for number, node in enumerate(model.graph.node):
        node.name = f"n{number}"
        node.ClearField("metadata_props")
    return model
