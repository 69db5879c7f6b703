"""The network: features of an image, a description of examples, and the match between the two."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from activebasis.appearance.inputs import CROP, STRIDE

WIDTH = 32
TURNS, LAYOUT, SPAN = 12, 8, 7
"""An example's layout is so many features on SPAN² cells, and is correlated at so many angles."""
OUTPUTS = 6
"""Logit of a centre, logit that a peak is an object, offset in cells, log of width and height."""


def conv(inputs: int, outputs: int, side: int = 3, stride: int = 1, gain: float = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2)
    nn.init.normal_(layer.weight, std=gain * (2 / (inputs * side * side)) ** 0.5)
    nn.init.zeros_(layer.bias)
    return layer


def box_filtered(x: Tensor, side: int, stride: int) -> Tensor:
    """Return the means of squares. ONNX Runtime is far quicker at this as a convolution."""
    if not torch.onnx.is_in_onnx_export():
        return F.avg_pool2d(x, side, stride)
    channels = int(x.shape[1])
    return F.conv2d(
        x, torch.full((channels, 1, side, side), side**-2), None, stride, groups=channels
    )


def halved(x: Tensor) -> Tensor:
    """Blur before dropping cells, so that a shift of the image changes little."""
    return box_filtered(F.pad(x, (1, 2, 1, 2)), 4, 2)


def enlarged(x: Tensor, like: Tensor, factor: int = 2) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="bilinear")[
        ..., : like.shape[2], : like.shape[3]
    ]


def local_mean(x: Tensor) -> Tensor:
    """Return the mean over about two object sizes, on cells of 8 pixels, from cells of 4."""
    x = F.avg_pool2d(x, 2, ceil_mode=True, count_include_pad=False)
    for side in (5, 3):
        x = F.avg_pool2d(x, side, 1, side // 2, count_include_pad=False)
    return x


def unit(x: Tensor) -> Tensor:
    """Scale each cell's features to a mean square of 1."""
    return x * torch.rsqrt((x * x).mean(1, keepdim=True) + 1e-3)


class Block(nn.Module):
    """A residual block that starts near the identity, so that it needs no normalisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width), conv(width, width, gain=0.2)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.second(F.relu(self.first(x), True)), True)


class Features(nn.Module):
    """From standardised pixels to WIDTH features of each cell."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.reduce = conv(3, 16, 4, 2), conv(16, WIDTH, 4, 2)
        self.tones, self.fine = conv(4, WIDTH, 1, gain=0.3), Block(WIDTH)
        self.widen, self.coarse = conv(WIDTH, 64), Block(64)
        self.from_fine, self.from_coarse = conv(WIDTH + 4, WIDTH, 1), conv(64, WIDTH, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        # Shape is read in units of the local contrast; tones relative to the examples come apart.
        colour = box_filtered(pixels, STRIDE, STRIDE)
        detail = pixels - enlarged(local_mean(colour), pixels, 8)
        variance = (
            local_mean(box_filtered(detail * detail, STRIDE, STRIDE).mean(1, keepdim=True)) + 0.003
        )
        detail = detail * enlarged(torch.rsqrt(variance), pixels, 8)
        colour = colour / (1 + colour.abs().mean(1, keepdim=True) / 3)
        tones = torch.cat([colour, enlarged(variance.log().clamp(max=4), colour) / 3], 1)
        x = F.relu(self.stem(detail.clamp(-6, 6)), True)
        fine = self.fine(F.relu(self.reduce(x) + self.tones(tones), True))
        coarse = self.coarse(F.relu(self.widen(halved(fine)), True))
        both = self.from_fine(torch.cat([fine, tones], 1)) + enlarged(
            self.from_coarse(coarse), fine
        )
        return unit(both)


class Describe(nn.Module):
    """From the features of crops, and their objects' extents, to what a search needs of them."""

    def __init__(self) -> None:
        super().__init__()
        cells = CROP // STRIDE
        self.register_buffer("at", (torch.arange(cells) + 0.5) * STRIDE - CROP / 2, False)
        turns = torch.exp(2j * torch.pi * torch.arange(TURNS) / TURNS)[:, None, None]
        steps = (torch.arange(SPAN) - SPAN // 2) * 2 / cells
        grid = torch.view_as_real((steps + 1j * steps[:, None]) * turns).reshape(1, -1, SPAN, 2)
        each = torch.eye(cells * cells).reshape(1, -1, cells, cells)
        self.register_buffer(
            "turned", F.grid_sample(each, grid, align_corners=False)[0].flatten(1), False
        )

    def forward(self, features: Tensor, extents: Tensor) -> tuple[Tensor, Tensor]:
        """Return vectors (n, 3 WIDTH + 1) and layouts (n, TURNS, LAYOUT SPAN²)."""
        at = self.at[None] / extents[:, :, None]
        radius = (at[:, 1, :, None] ** 2 + at[:, 0, None, :] ** 2).flatten(1)
        centre = (self.at[:, None] ** 2 + self.at**2).flatten()[None].expand_as(radius)
        weights = torch.stack(
            [-8 * radius, -centre / 16, -8 * (radius.sqrt() - 0.8) ** 2], 1
        ).softmax(2)
        flat = features.flatten(2)
        aspect = (extents[:, :1] / extents[:, 1:]).log().abs()
        vectors = torch.cat([(weights @ flat.transpose(1, 2)).flatten(1), aspect], 1)
        layouts = (
            (flat[:, :LAYOUT] @ self.turned).reshape(-1, LAYOUT, TURNS, SPAN * SPAN).transpose(1, 2)
        )
        layouts = (layouts - layouts.mean(3, keepdim=True)).flatten(2)
        return vectors, layouts * torch.rsqrt((layouts * layouts).sum(2, keepdim=True) + 4)


class Correlation(torch.autograd.Function):
    """A convolution whose kernels are an input, which the exporter does not write by itself."""

    @staticmethod
    def forward(_, image: Tensor, kernels: Tensor) -> Tensor:
        return F.conv2d(image, kernels)

    @staticmethod
    def symbolic(graph, image, kernels):
        return graph.op("Conv", image, kernels, kernel_shape_i=[SPAN, SPAN])


class Match(nn.Module):
    """From an image's features and the examples' descriptions, to the outputs of each cell."""

    def __init__(self) -> None:
        super().__init__()
        self.condition = nn.Sequential(
            nn.Linear(3 * WIDTH + 1, 96), nn.ReLU(), nn.Linear(96, 2 * WIDTH + 96)
        )
        self.mix = conv(3 * WIDTH + 8, WIDTH, 1, gain=0.6)
        self.widen, self.middle = conv(WIDTH, 48), conv(48, 48, gain=0.5)
        self.wide = Block(48)
        self.narrow, self.last = conv(48, WIDTH, 1, gain=0.5), Block(WIDTH)
        self.out = conv(WIDTH, OUTPUTS, gain=0.05)
        self.out.bias.data[0] = -3

    def forward(self, features: Tensor, vectors: Tensor, layouts: Tensor) -> tuple[Tensor, Tensor]:
        """Return outputs and hidden features. The descriptions are (images, examples, ...)."""
        typical = vectors.mean(1)
        inside, centre = (typical[:, n * WIDTH : (n + 1) * WIDTH, None, None] for n in (0, 1))
        condition = self.condition(vectors).mean(1)[:, :, None, None]
        gain, bias, middle_gain, middle_bias = condition.split([WIDTH, WIDTH, 48, 48], 1)
        similarities = self.similarities(features, vectors, layouts)
        x = self.mix(
            torch.cat([features, features * inside, (features - centre).abs(), similarities], 1)
        )
        fine = F.relu(x * (1 + gain.tanh()) + bias, True)
        middle = F.relu(self.widen(halved(fine)) * (1 + middle_gain.tanh()) + middle_bias, True)
        middle = F.relu(
            middle + self.middle(middle + enlarged(self.wide(halved(middle)), middle)), True
        )
        hidden = self.last(fine + enlarged(self.narrow(middle), fine))
        return self.out(hidden), hidden

    def similarities(self, features: Tensor, vectors: Tensor, layouts: Tensor) -> Tensor:
        """Return four measures of each cell, as the mean and the greatest over the examples."""
        images, examples, (rows, columns) = len(features), vectors.shape[1], features.shape[2:]
        some = F.pad(features[:, :LAYOUT], (SPAN // 2,) * 4)
        kernels = layouts.reshape(images, -1, LAYOUT, SPAN, SPAN)
        correlate = Correlation.apply if torch.onnx.is_in_onnx_export() else F.conv2d
        turned = torch.cat(
            [correlate(image[None], own) for image, own in zip(some, kernels, strict=True)]
        )
        turned = turned.reshape(images, examples, TURNS, -1) / 6
        directions = F.normalize(vectors[:, :, : 2 * WIDTH].reshape(images, -1, WIDTH), dim=2)
        cosines = (directions @ features.flatten(2)).reshape(images, examples, 2, -1) / 3
        each = torch.cat([turned.amax(2, keepdim=True), turned.mean(2, keepdim=True), cosines], 2)
        return torch.cat([each.mean(1), each.amax(1)], 1).reshape(images, 8, rows, columns)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features, self.describe, self.match = Features(), Describe(), Match()

    def forward(self, views: Tensor, crops: Tensor, extents: Tensor) -> Tensor:
        """Return the outputs for views, given crops (views, examples, 3, CROP, CROP)."""
        views, flat = (
            x.contiguous(memory_format=torch.channels_last) for x in (views, crops.flatten(0, 1))
        )
        described = self.describe(self.features(flat), extents.flatten(0, 1))
        return self.match(
            self.features(views), *(x.unflatten(0, crops.shape[:2]) for x in described)
        )[0]


class Shipped(nn.Module):
    """The network on one image, as the package runs it."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor, crops: Tensor, extents: Tensor) -> tuple[Tensor, ...]:
        network = self.network
        vectors, layouts = network.describe(network.features(crops), extents)
        features = network.features(pixels)
        return *network.match(features, vectors[None], layouts[None]), features


def export(network: Network, path: Path) -> None:
    """Write the network as ONNX, for images of any size and any number of examples."""
    inputs = torch.zeros(1, 3, 100, 76), torch.zeros(2, 3, CROP, CROP), torch.ones(2, 2)
    axes = {
        "pixels": {2: "rows", 3: "columns"},
        "crops": {0: "examples"},
        "extents": {0: "examples"},
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Shipped(network).eval(),
            inputs,
            path,
            input_names=list(axes),
            output_names=["outputs", "hidden", "features"],
            dynamic_axes=axes,
            opset_version=19,
            dynamo=False,
        )
