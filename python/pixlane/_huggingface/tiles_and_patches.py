"""The steps of processors that make several tiles of each picture, or a sequence of patches."""

from typing import Any

from .. import _operators as op
from .draft import ProcessorDraft


def qwen2_vl(
    d: ProcessorDraft,
    rule: str = "qwen2_vl",
    order: Any = "blocks",
    layout: Any = "chw",
    *,
    flatten: bool = True,
    resample: int | None = None,
    merges: str = "",
) -> None:
    """The descendants differ in their rule for the size and in the order of the values."""
    patch, merge, frames = map(d.number, ("patch_size", "merge_size", "temporal_patch_size"))
    if d["do_resize"]:
        least, most = d.sides("shortest_edge", "longest_edge")
        expansion = d["patch_expand_factor"]  # Pillow's back end has the setting, but ignores it.
        d.resize_by(
            rule,
            multiple=patch * merge * (1 if d.is_pil else expansion or 1),
            min_pixels=least,
            max_pixels=most,
            frames=frames if rule == "glm4v" else 1,
            **d.sampling(resample),
        )
    if layout == "hwc" and frames != 1:
        d.refuse(f"temporal_patch_size is {frames}; with the channels last it must be 1")
    d.add(op.Patches(patch, merge, order, frames=frames, flatten=flatten))
    d.layout = layout
    d.values()
    if d.is_pil:
        d.as_floats()
    d.outputs |= {"concatenate": True, "frame_grid": "image_grid_thw", "merge": merges}


def _padded_patches(d: ProcessorDraft, rule: str, count: int, merge: int = 1) -> None:
    patch = d.number("patch_size")
    if d["do_resize"]:
        d.resize_by(rule, multiple=patch * merge, max_pixels=count * patch**2)
    d.add(op.Patches(patch, merge))
    d.layout = "hwc"
    d.values()
    d.outputs["pad_patches"] = count


def siglip2(d: ProcessorDraft) -> None:
    _padded_patches(d, "siglip2", d.number("max_num_patches"))
    d.outputs |= {"mask": "pixel_attention_mask", "grid": "spatial_shapes"}


def gemma4(d: ProcessorDraft) -> None:
    merge = d.number("pooling_kernel_size")
    _padded_patches(d, "gemma4", d.number("max_soft_tokens") * merge**2, merge)
    d.outputs |= {"positions": "image_position_ids", "count": "num_soft_tokens_per_image"}


def gemma3(d: ProcessorDraft) -> None:
    if d["do_pan_and_scan"]:
        names = ("min_crop_size", "max_num_crops", "min_ratio_to_activate")
        side, most, ratio = (d.number(f"pan_and_scan_{name}") for name in names)
        d.add(op.Tiles("pan_and_scan", side, max_tiles=most, min_ratio=ratio))
        if not d["do_resize"]:
            d.refuse("do_pan_and_scan needs do_resize")
    d.resize()
    d.values()
    d.outputs |= {"concatenate": True, "crops": "num_crops"}


def _after_llava_tiles(d: ProcessorDraft) -> None:
    d.resize()
    d.crop()
    d.values()
    d.outputs |= {"pad": bool(d["do_pad"]), "original_size": "image_sizes"}


def llava_next(d: ProcessorDraft) -> None:
    whole = [d.sides("shortest_edge")] * 2 if d.has_sides("shortest_edge") else d.box()
    tile = d.box("crop_size")[0] if d["crop_size"] else whole[0]
    canvases = [side for pair in d["image_grid_pinpoints"] for side in pair]
    d.add(op.Tiles("llava_next", tile, canvases=canvases, thumbnail=whole, **d.sampling()))
    _after_llava_tiles(d)


def llava_one_of_several(d: ProcessorDraft) -> None:
    """LLaVA-OneVision does not tile the pictures of a sample that has several."""
    d.pad_to_square(d.mean_colour())
    _after_llava_tiles(d)


def _stretched_tiles(d: ProcessorDraft, rule: Any) -> None:
    if d["crop_to_patches"] and d.number("max_patches") > 1:
        fewest = d.number("min_patches") if rule == "internvl" else 1
        d.add(op.Tiles(rule, d.box(), min_tiles=fewest, max_tiles=d["max_patches"], **d.sampling()))
    d.resize()
    d.outputs["concatenate"] = True


def internvl(d: ProcessorDraft, rule: str = "internvl") -> None:
    _stretched_tiles(d, rule)
    d.values()
    d.outputs["count"] = "num_patches"


def ovis2(d: ProcessorDraft) -> None:
    if d["crop_to_patches"] and not d["use_covering_area_grid"]:
        d.refuse("crop_to_patches needs use_covering_area_grid")
    _stretched_tiles(d, "ovis2")
    d.crop()
    d.values()
    d.outputs["grid"] = "grids"


def idefics3(d: ProcessorDraft) -> None:
    tile, splits = d.sides("longest_edge", of="max_image_size"), d["do_image_splitting"]
    if d["do_resize"] and d.has_sides("longest_edge"):
        most = d["max_image_tiles"] if splits else None
        limit = {"multiple": tile, "max_pixels": most * tile**2} if most else {}
        d.resize_by("idefics3", d.sides("longest_edge"), **limit)
    elif d["do_resize"]:
        d.resize_to(d.box())
    if not splits:
        d.resize_to((tile, tile))
    d.add(op.Tiles("idefics3", tile, **d.sampling()))
    d.values()
    if d["do_pad"] and not (d["do_rescale"] or d["do_normalize"]):
        if d.is_pil:
            d.refuse("without do_rescale and do_normalize, the stock type depends on the padding")
        d.as_floats()
    mask = "pixel_attention_mask" if d["do_pad"] else ""
    d.outputs |= {"pad": bool(d["do_pad"]), "mask": mask}
    if d["return_row_col_info"]:
        d.outputs["grid"] = "grid"
