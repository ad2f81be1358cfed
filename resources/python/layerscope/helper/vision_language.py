"""Gives a model of text and images one image in each sequence, with all that its processor would add."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from . import channel
from .built import Built, Spec, tensor_spec
from .inputs import tensors_in
from .known_values import KnownValues

TEXT_TOKENS = 128
# For a tower that takes any size.
USUAL_SIDE = 448
Arguments = dict[str, Any]


def image_token(model: Any) -> int | None:
    names = ("image_token_id", "image_token_index")
    return next((it for name in names if isinstance(it := getattr(model.config, name, None), int)), None)


def takes_images(model: Any) -> bool:
    takes = inspect.signature(model.forward).parameters
    has_tower = getattr(getattr(model, "config", None), "vision_config", None) is not None
    return has_tower and "input_ids" in takes and "pixel_values" in takes and image_token(model) is not None


def one_side(size: Any) -> int:
    return int(size[0] if isinstance(size, (list, tuple)) else size)


def for_each_image(image: Tensor, *numbers: int) -> Tensor:
    return torch.tensor([numbers], device=image.device).expand(image.shape[0], -1)


def as_patch_rows(model: Any, image: Tensor) -> Arguments:
    """Qwen-VL and GLM-V take the patches of all images as one list, each with the frames of a still video."""
    vision = model.config.vision_config
    patch, frames = one_side(vision.patch_size), getattr(vision, "temporal_patch_size", 1)
    rows = image.reshape(-1, image.shape[1] * patch * patch).repeat(1, frames)
    return {"pixel_values": rows, "image_grid_thw": for_each_image(image, 1, *(it // patch for it in image.shape[2:]))}


def as_placed_patches(model: Any, image: Tensor) -> Arguments:
    """Gemma 4 takes each image's patches with their columns and rows."""
    patch = one_side(model.config.vision_config.patch_size)
    places = [[x, y] for y in range(image.shape[2] // patch) for x in range(image.shape[3] // patch)]
    return {
        "pixel_values": image.reshape(image.shape[0], len(places), -1),
        "image_position_ids": torch.tensor([places], device=image.device).expand(image.shape[0], -1, -1),
    }


def as_tiles(model: Any, image: Tensor) -> Arguments:
    """LLaVA-NeXT adds tiles at a higher resolution to the whole image."""
    count_tiles = importlib.import_module(type(model).__module__).image_size_to_num_patches
    side, size = one_side(model.config.vision_config.image_size), list(image.shape[2:])
    tiles = count_tiles(size, model.config.image_grid_pinpoints, side)
    whole = image if size == [side, side] else torch.nn.functional.interpolate(image, (side, side))
    return {"pixel_values": whole[:, None].repeat(1, tiles, 1, 1, 1), "image_sizes": for_each_image(image, *size)}


def as_padded_tiles(model: Any, image: Tensor) -> Arguments:
    """Llama 3.2 Vision always has room for all its tiles."""
    tiles = model.config.vision_config.max_num_tiles
    return {
        "pixel_values": image[:, None, None].repeat(1, 1, tiles, 1, 1, 1),
        "aspect_ratio_ids": for_each_image(image, 1),
        "aspect_ratio_mask": for_each_image(image, 1, *[0] * (tiles - 1))[:, None],
    }


def as_it_is(_: Any, image: Tensor) -> Arguments:
    return {"pixel_values": image}


def with_sizes(_: Any, image: Tensor) -> Arguments:
    return {"pixel_values": image, "image_sizes": for_each_image(image, *image.shape[2:])}


# By an argument of its forward, a key of its config, or its tower's type. The first that it has holds.
FORMS: dict[str, Callable[[Any, Tensor], Arguments]] = {
    "image_grid_thw": as_patch_rows,
    "image_position_ids": as_placed_patches,
    "image_grid_pinpoints": as_tiles,
    "aspect_ratio_ids": as_padded_tiles,
    "pixel_attention_mask": lambda _, image: {"pixel_values": image[:, None]},
    "pixtral": with_sizes,
}


def form_of(model: Any) -> str:
    signs = {*inspect.signature(model.forward).parameters, *vars(model.config), model.config.vision_config.model_type}
    return next((sign for sign in FORMS if sign in signs), "")


def usual_image(model: Any) -> Spec:
    vision, form = model.config.vision_config, form_of(model)
    side = one_side(getattr(vision, "image_size", None) or USUAL_SIDE)
    if form in ("image_grid_thw", "image_position_ids", "pixtral"):
        merged = getattr(vision, "spatial_merge_size", None) or getattr(vision, "pooling_kernel_size", None) or 2
        step = one_side(vision.patch_size) * merged
        side = max(1, min(side, USUAL_SIDE) // step) * step
    elif model.config.vision_config.model_type == "gemma3n_vision":  # its processor's size, which no config has
        side = 768
    return tensor_spec("pixel_values", 1, getattr(vision, "num_channels", 3), side, side)


class WholeBatch(TorchFunctionMode):
    """Models make a list of their images' features only to join it again. That would fix a graph's batch size."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        lists_samples = (name == "unbind" and args[1:] == (0,)) or name == "__len__"
        if lists_samples and args[0].dim() == 3 and isinstance(args[0].shape[0], torch.SymInt):
            return (args[0].flatten(0, 1),) if name == "unbind" else 1
        return func(*args, **(kwargs or {}))


class ImageFeed:
    """Calls the model with plain images, whose tokens take the first places of each sequence."""

    def __init__(self, model: Any, shape: list[int]) -> None:
        self._model, self._token = model, image_token(model) or 0
        self._form = FORMS.get(form_of(model), as_it_is)
        self._takes = inspect.signature(model.forward).parameters
        self.tokens = self._count_tokens(shape)

    def _count_tokens(self, shape: list[int]) -> int:
        if not hasattr(self._model, "get_image_features"):  # its text attends to the image, which one token marks
            return 1
        weight = next(each for each in self._model.parameters() if each.is_floating_point())
        image = weight.new_ones(1, *shape[1:])
        with torch.no_grad(), self._known_values(image):
            output = self._model.get_image_features(**self._form(self._model, image))
        pooled = getattr(output, "pooler_output", None)
        features = tensors_in(getattr(output, "last_hidden_state", output) if pooled is None else pooled)
        return sum(math.prod(each.shape[:-1]) for each in features)

    def _known_values(self, *given: Tensor) -> contextlib.AbstractContextManager[Any]:
        if all(type(each) is Tensor and not each.is_meta for each in given):
            return contextlib.nullcontext()
        if any(isinstance(size, torch.SymInt) for each in given for size in each.shape):
            return WholeBatch()
        known = KnownValues(given[0].device)
        for each in given:
            known.assume(each)
        return known

    def __call__(self, input_ids: Tensor, pixel_values: Tensor, **others: Any) -> Any:
        require: Any = torch._check
        require(input_ids.shape[1] > self.tokens)  # so that the graph refuses a shorter text
        with self._known_values(input_ids, pixel_values, *tensors_in(others)):
            is_image = (torch.arange(input_ids.shape[1], device=input_ids.device) < self.tokens).expand_as(input_ids)
            kinds = {name: is_image.long() for name in ("token_type_ids", "mm_token_type_ids") if name in self._takes}
            # Another token takes the place of any mark that the text has by chance.
            text = input_ids.masked_fill(input_ids == self._token, 0 if self._token else 2)
            return self._model(
                input_ids=text.masked_fill(is_image, self._token),
                **{**kinds, **self._form(self._model, pixel_values), **others},
            )


def given_shape(request: dict[str, Any], name: str, place: int) -> list[int] | None:
    for index, spec in enumerate(request["inputs"]):
        if spec["name"] == name or (not spec["name"] and index == place):
            return list(spec["shape"] or [])
    return None


def add_image(built: Built, request: dict[str, Any]) -> None:
    """Leaves the text alone if the user has given only that, or has given what a processor makes."""
    text, given = given_shape(request, "input_ids", 0), given_shape(request, "pixel_values", 1)
    names = {spec["name"] for spec in request["inputs"]}
    is_processed = any(spec["kind"] == "file" for spec in request["inputs"] if spec["name"] != "pixel_values")
    if given is None and (request["text_only"] or request["inputs"]):
        return
    if given is not None and (len(given) != 4 or is_processed or not names.isdisjoint([*FORMS, "image_sizes"])):
        return
    image = usual_image(built.model)
    shape = given or image["shape"]
    built.has_own_image = given is None
    feed = ImageFeed(built.model, shape)
    tokens = request["tokens"] or (text[-1] if text else feed.tokens + TEXT_TOKENS)
    size = "x".join(map(str, shape[2:]))
    if tokens <= feed.tokens:
        short = f"An image of {size} takes {feed.tokens:,} tokens of a sequence, and this one has only {tokens:,}"
        if given:
            raise channel.Problem(f"{short}. Give more tokens, or no image.", "enter input")
        built.assumptions.append(f"{short}, so it gets none.")
        return
    built.feed, built.usual_inputs = feed, [tensor_spec("input_ids", 1, tokens, dtype="int64"), image]
    built.assumptions.append(
        f"Each sequence starts with one image of {size}, which takes {feed.tokens:,} of its tokens. For text alone, "
        "give only input_ids as its input."
    )
