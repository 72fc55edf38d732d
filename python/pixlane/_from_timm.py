"""The rules that import timm's own transforms."""

import math
import re
from dataclasses import replace
from typing import Any

from . import _operators as op
from ._step import Step
from ._torchvision_draft import Rule, TorchvisionDraft, filter_of


def _on_pil(draft: TorchvisionDraft) -> None:
    if draft.form != "pil":
        draft.refuse("it has a counterpart only on PIL images")


def _random_resized_crop(draft: TorchvisionDraft, t: Any) -> None:
    _on_pil(draft)
    modes = t.interpolation if isinstance(t.interpolation, (tuple, list)) else [t.interpolation]
    crops = [
        draft.for_installed_pillow(op.RandomResizedCrop(t.size, t.scale, t.ratio, filter_of(mode)))
        for mode in modes
    ]
    draft.add(op.RandomChoice(crops) if len(crops) > 1 else crops[0])


def _operation(draft: TorchvisionDraft, t: Any) -> Step:
    _on_pil(draft)
    if not getattr(t.aug_fn, "__module__", "").startswith("timm."):
        draft.refuse(f"its operation {t.name} is not timm's own")
    modes = t.kwargs["resample"]
    filters = sorted(map(filter_of, modes if isinstance(modes, (tuple, list)) else [modes]))
    if len(filters) > 1 and filters != ["bicubic", "bilinear"]:
        draft.refuse(f"it chooses among {filters}; only bilinear and bicubic can be drawn")
    is_uniform = t.magnitude_std == math.inf
    name: Any = re.sub(r"(?<!^)(?=[A-Z])", "_", t.name).lower()
    return op.AugmentOp(
        name,
        min(t.prob, 1),
        (0, t.magnitude) if is_uniform else t.magnitude,
        magnitude_std=0 if is_uniform else max(t.magnitude_std, 0),
        magnitude_max=t.magnitude_max or 10,
        filter=filters[0] if len(filters) == 1 else None,
        fill=t.kwargs["fillcolor"],
        **{key: t.hparams[key] for key in ("translate_const", "translate_pct") if key in t.hparams},
    )


def _rand_augment(draft: TorchvisionDraft, t: Any) -> None:
    choices = [_operation(draft, each) for each in t.ops]
    weights = t.choice_weights
    draft.add(op.RandomChoice(choices, weights, count=t.num_layers, replace=weights is None))


def _auto_augment(draft: TorchvisionDraft, t: Any) -> None:
    draft.add(op.RandomChoice([[_operation(draft, each) for each in ops] for ops in t.policy]))


def _random_erasing(draft: TorchvisionDraft, t: Any) -> None:
    once = op.RandomErasing(
        t.probability,
        (t.min_area, t.max_area),
        tuple(map(math.exp, t.log_aspect_ratio)),
        "random" if t.per_pixel or t.rand_color else 0,
        per_pixel=not t.rand_color,
    )
    if t.min_count == t.max_count == 1:
        draft.add(once)
        return
    # The rectangles share the area among them.
    choices = [
        [replace(once, p=1, scale=(t.min_area / count, t.max_area / count))] * count
        for count in range(t.min_count, t.max_count + 1)
    ]
    draft.add(op.RandomApply([op.RandomChoice(choices)], t.probability))


RULES: dict[str, Rule] = {
    "timm.RandomResizedCropAndInterpolation": _random_resized_crop,
    "timm.AugmentOp": lambda draft, t: draft.add(_operation(draft, t)),
    "timm.RandAugment": _rand_augment,
    "timm.AutoAugment": _auto_augment,
    "timm.RandomErasing": _random_erasing,
    "timm.MaybeToTensor": TorchvisionDraft.to_tensor,
    "timm.MaybePILToTensor": TorchvisionDraft.pil_to_tensor,
}
