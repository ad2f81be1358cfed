"""Gives torchvision's detectors a pass whose sizes depend on no values, so that they can be forecast.

It calls the detector's own layers. Where the real pass picks proposals or objects by their scores, this one takes as
many as the detector's settings allow. Matching, sorting and decoding boxes are left out; they hold little memory.
"""

from __future__ import annotations

import importlib
import types
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .built import Built

Features = dict[str, Tensor]


def transform(self: Any, images: Tensor) -> Tensor:
    height, width = images.shape[-2:]
    if self.fixed_size:
        size = [self.fixed_size[1], self.fixed_size[0]]
    else:
        scale = min(max(self.min_size) / min(height, width), self.max_size / max(height, width))
        size = [int(height * scale), int(width * scale)]
    images = functional.interpolate((images - self.image_mean[0]) / self.image_std[0], size, mode="bilinear")
    return functional.pad(images, [0, -size[1] % self.size_divisible, 0, -size[0] % self.size_divisible])


def binary_loss(scores: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(scores, torch.zeros_like(scores))


def class_loss(scores: Tensor) -> Tensor:
    return functional.cross_entropy(scores, scores.new_zeros(scores.shape[0], dtype=torch.long))


def box_loss(deltas: Tensor) -> Tensor:
    return functional.smooth_l1_loss(deltas, torch.zeros_like(deltas))


def propose(self: Any, features: Features) -> list[Tensor]:
    scores, deltas = (torch.cat([it.flatten(1) for it in levels], 1) for levels in self.head(list(features.values())))
    if not self.training:
        return [scores, deltas]
    sampled = self.fg_bg_sampler.batch_size_per_image
    return [binary_loss(scores[:, :sampled]), box_loss(deltas[:, : 4 * sampled])]


def pool(self: Any, features: Features, count: int) -> Tensor:
    """As many values as `count` regions of each image have, gathered from all levels alike."""
    levels = [features[name] for name in self.featmap_names if name in features]
    height, width = self.output_size
    pooled = []
    for place, level in enumerate(levels):
        regions = (count + place) // len(levels)
        points = level.flatten(2).index_select(2, level.new_zeros(regions * height * width, dtype=torch.long))
        pooled.append(points.unflatten(2, (regions, height, width)).transpose(1, 2))
    return torch.cat(pooled, 1).flatten(0, 1)


def region_counts(model: Any) -> tuple[int, int]:
    """For each image: the regions that are classified, and those that get a mask or keypoints."""
    heads, proposals = model.roi_heads, model.rpn.post_nms_top_n()
    if not model.training:
        return proposals, heads.detections_per_img
    sampled = min(proposals, heads.fg_bg_sampler.batch_size_per_image)
    return sampled, int(sampled * heads.fg_bg_sampler.positive_fraction)


def judge_regions(self: Any, features: Features, regions: int, objects: int) -> list[Tensor]:
    scores, deltas = self.box_predictor(self.box_head(self.box_roi_pool(features, regions)))
    results = [class_loss(scores), box_loss(deltas[:, :4])] if self.training else [scores.softmax(-1), deltas]
    if self.has_mask():
        masks = self.mask_predictor(self.mask_head(self.mask_roi_pool(features, objects)))
        results.append(binary_loss(masks[:, 0]) if self.training else masks.sigmoid())
    if self.has_keypoint():
        maps = self.keypoint_predictor(self.keypoint_head(self.keypoint_roi_pool(features, objects)))
        results.append(class_loss(maps.flatten(2).flatten(0, 1)) if self.training else maps)
    return results


def features_of(model: Any, images: Tensor) -> Features:
    features = model.backbone(model.transform(images))
    return {"0": features} if isinstance(features, Tensor) else features


def two_stages(self: Any, images: Tensor, targets: Any = None) -> list[Tensor]:
    features = features_of(self, images)
    return [*self.rpn(features), *self.roi_heads(features, *region_counts(self))]


def one_stage(self: Any, images: Tensor, targets: Any = None) -> list[Tensor]:
    outputs = self.head(list(features_of(self, images).values()))
    scores = outputs.pop("cls_logits")
    if not self.training:
        return [scores, *outputs.values()]
    if hasattr(self, "neg_to_pos_ratio"):  # SSD
        loss = class_loss(scores.flatten(0, 1))
    else:
        focal_loss = importlib.import_module("torchvision.ops").sigmoid_focal_loss
        loss = focal_loss(scores, torch.zeros_like(scores), reduction="sum")
    return [loss, *map(box_loss, outputs.values())]


def replace_forward(module: Any, forward: Callable[..., Any]) -> None:
    if module is not None:
        module.forward = types.MethodType(forward, module)


def prepare(built: Built, training: bool) -> None:
    model: Any = built.model.train(training)
    replace_forward(model.transform, transform)
    note = "Its targets are made up. " if training else ""
    if hasattr(model, "roi_heads"):
        heads = model.roi_heads
        for module, forward in ((model, two_stages), (model.rpn, propose), (heads, judge_regions)):
            replace_forward(module, forward)
        for pooling in (heads.box_roi_pool, heads.mask_roi_pool, heads.keypoint_roi_pool):
            replace_forward(pooling, pool)
        regions, objects = region_counts(model)
        shapes = f" and {objects} objects" if heads.has_mask() or heads.has_keypoint() else ""
        note += f"Each image has {regions:,} regions{shapes}, the most that its settings allow. "
    else:
        replace_forward(model, one_stage)
    built.assumptions.append(note + "Matching, sorting and decoding boxes are left out of this forecast.")
