"""Lets torchvision's detectors take a batch as one tensor, and train on made-up targets."""

from __future__ import annotations

import types
from typing import Any

import torch
from torch import Tensor, nn

from .built import Built, Spec, tensor_spec

# COCO has about seven objects an image.
OBJECTS = 8


def is_detector(model: nn.Module) -> bool:
    ours = any(each.__module__.startswith("torchvision.models.detection.") for each in type(model).__mro__)
    return ours and hasattr(model, "transform")


def usual_inputs(model: Any) -> list[Spec]:
    """One image of the size that it scales images to."""
    width, height = model.transform.fixed_size or [model.transform.min_size[-1]] * 2
    return [tensor_spec("images.0", 3, height, width)]


def with_images(arguments: dict[str, Any], as_batch: bool) -> dict[str, Any]:
    """Its images as a list, or as one tensor if they came so or if the batch is to vary."""
    images = arguments.get("images")
    images = [images] if isinstance(images, Tensor) else list(images or [])
    if len(images) == 1 and images[0].dim() == 4:
        return {**arguments, "images": images[0]}
    if not as_batch or not images:
        return {**arguments, "images": images}
    largest = max(images, key=Tensor.numel)
    return {**arguments, "images": torch.stack([each if each.shape == largest.shape else largest for each in images])}


def made_up_target(model: Any, image: Tensor) -> dict[str, Tensor]:
    """Boxes of several sizes, along the image's diagonal."""
    height, width = image.shape[-2:]
    starts = torch.linspace(0, 0.5, OBJECTS, device=image.device)[:, None].expand(-1, 2)
    sides = torch.linspace(0.45, 0.1, OBJECTS, device=image.device)[:, None]
    boxes = torch.cat([starts, starts + sides], 1) * torch.tensor([width, height] * 2, device=image.device)
    labels = torch.full([OBJECTS], min(1, classes_of(model) - 1), device=image.device)
    target = {"boxes": boxes, "labels": labels}
    heads = getattr(model, "roi_heads", None)
    if heads and heads.has_mask():
        target["masks"] = torch.ones(OBJECTS, height, width, dtype=torch.uint8, device=image.device)
    if heads and heads.has_keypoint():
        visible_centres = torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, torch.ones_like(sides)], 1)
        target["keypoints"] = visible_centres[:, None].repeat(1, heads.keypoint_predictor.out_channels, 1)
    return target


def classes_of(model: Any) -> int:
    """A single-stage detector may have one, without a background."""
    head = getattr(getattr(model, "head", None), "classification_head", None)
    return int(getattr(head, "num_classes", 2))


def forward_with_targets(self: Any, images: Any, targets: Any = None) -> Any:
    images = list(images)
    if self.training and targets is None:
        targets = [made_up_target(self, image) for image in images]
    return type(self).forward(self, images, targets)


def prepare(built: Built, training: bool) -> None:
    model: Any = built.model
    model.forward = types.MethodType(forward_with_targets, model)
    resizing = model.transform
    side = (
        "x".join(map(str, resizing.fixed_size)) if resizing.fixed_size else f"a shorter side of {resizing.min_size[-1]}"
    )
    built.assumptions.append(f"It resizes each image to {side}, so a smaller input is no cheaper.")
    if training:
        built.assumptions.append(f"Its targets are made up: {OBJECTS} objects in each image.")
