"""The steps of processors that make one image of each picture."""

from typing import Any

from .. import _operators as op
from .draft import ProcessorDraft


def plain(d: ProcessorDraft, *, crops: bool = True, pads: bool = True, **resizing: Any) -> None:
    """What both back ends do for a class that has no code of its own."""
    d.resize(**resizing)
    if crops:
        d.crop()
    d.values()
    if pads and d["do_pad"]:
        d.pad_batch()


def _crop_and_values(d: ProcessorDraft) -> None:
    d.crop()
    d.values()


def convnext(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        if (side := d.sides("shortest_edge")) >= 384:
            d.resize_to((side, side))
        else:
            d.resize_to(int(side / d.number("crop_pct")))
            d.crop_to(side)
    _crop_and_values(d)


def levit(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        is_short = d.has_sides("shortest_edge")
        d.resize_to(int(256 / 224 * d.sides("shortest_edge")) if is_short else d.box())
    _crop_and_values(d)


def poolformer(d: ProcessorDraft) -> None:
    if d["do_resize"] and d["crop_pct"] is not None:
        sides = [d.sides("shortest_edge")] * 2 if d.has_sides("shortest_edge") else d.box()
        scaled = [int(side / d.number("crop_pct")) for side in sides]
        d.resize_to(scaled[0] if sides[0] == sides[1] else scaled)
    else:
        d.resize()
    _crop_and_values(d)


def perceiver(d: ProcessorDraft) -> None:
    if d["do_center_crop"]:
        d.add(op.CenterCropShare([a / b for a, b in zip(d.box(), d.box("crop_size"), strict=True)]))
    d.resize()
    d.values()


def efficientnet(d: ProcessorDraft) -> None:
    d.resize()
    d.crop()
    if d["rescale_offset"] and d["do_rescale"]:
        d.rescale()
        d.shift_and_divide(1, 1)
        d.normalize()
    else:
        d.values()
    if d["include_top"]:
        d.shift_and_divide(0, d["image_std"])


def _resize_without_limit(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        d.resize_to(d.sides("shortest_edge") if d.has_sides("shortest_edge") else d.box())


def vivit(d: ProcessorDraft) -> None:
    _resize_without_limit(d)
    d.crop()
    d.rescale()
    if d["offset"] and d["do_rescale"]:
        d.shift_and_divide(1, 1)
    d.normalize()


def video_llava(d: ProcessorDraft) -> None:
    _resize_without_limit(d)
    _crop_and_values(d)
    d.outputs["pixels"] = "pixel_values_images"


def mobilevit(d: ProcessorDraft) -> None:
    d.resize()
    d.crop()
    if d["do_flip_channel_order"]:
        d.add(op.SwapRedBlue())
    d.rescale()


def layoutlmv2(d: ProcessorDraft) -> None:
    d.resize()
    d.add(op.SwapRedBlue())


def pp_lcnet(d: ProcessorDraft) -> None:
    if d["do_resize"] and d["resize_short"] is not None:
        d.resize_by("paddle", d["resize_short"], multiple=d["size_divisor"] or 1)
    else:
        d.resize()
    _crop_and_values(d)
    d.add(op.SwapRedBlue())


def textnet(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        d.resize_by("detr", d.sides("shortest_edge"), multiple=d["size_divisor"])
    _crop_and_values(d)


def glpn(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        d.resize_by("glpn", multiple=d["size_divisor"])
    d.values()


def swin2sr(d: ProcessorDraft) -> None:
    if d["do_pad"]:
        d.add(op.PadToMultiple(d["size_divisor"], at_least=1, border="reflect"))
    d.rescale()


def llava(d: ProcessorDraft) -> None:
    if d["do_pad"]:
        d.pad_to_square(d.mean_colour())
    plain(d, pads=False)


def janus(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        d.resize_by("janus", d.box(), min_size=d["min_size"])
    if d["do_pad"]:
        d.pad_to_square(d["background_color"])
    d.values()


def donut(d: ProcessorDraft) -> None:
    if not (d["do_resize"] and d["do_thumbnail"]):
        d.refuse("do_resize and do_thumbnail must both be on")
    d.resize_to(min(d.box()))
    d.resize_by("donut", d.box(), **d.sampling(3 if d.is_pil and d["resample"] == 0 else None))
    if d["do_pad"]:
        d.add(op.CenterCrop(d.box(), "truncate"))
    _crop_and_values(d)


def sapiens2(d: ProcessorDraft) -> None:
    if d["do_resize"] and d["do_pad"]:
        d.resize_by("within", d.box())
        d.crop_to(d.box())
    else:
        d.resize()
    _crop_and_values(d)


def eomt(d: ProcessorDraft) -> None:
    d.resize()
    if d["do_pad"]:
        side = d["size"].get("shortest_edge")
        d.add(op.PadIfSmaller((side, d["size"].get("longest_edge", side))))
    d.values()


def dpt(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        rule = "dpt" if d["keep_aspect_ratio"] else "dpt_stretch"
        d.resize_by(rule, d.box(), multiple=d["ensure_multiple_of"])
    d.values()
    if d["do_pad"] and d["size_divisor"] is not None:
        d.add(op.PadToMultiple(d["size_divisor"], center=True))


def dinov3(d: ProcessorDraft) -> None:
    d.rescale()
    d.resize()
    d.crop()
    d.normalize()


def depth_pro(d: ProcessorDraft) -> None:
    d.values()
    d.resize(antialias=False)


def _pad_with_mask(d: ProcessorDraft) -> None:
    if d["do_pad"]:
        d.pad_batch("pixel_mask")


def detr(d: ProcessorDraft) -> None:
    d.resize()
    d.values()
    _pad_with_mask(d)


def rf_detr(d: ProcessorDraft) -> None:
    d.rescale()
    d.resize(antialias=False)
    d.normalize()
    _pad_with_mask(d)


def yolos(d: ProcessorDraft) -> None:
    if d["do_resize"] and d.has_sides("shortest_edge", "longest_edge"):
        side, longest = d.sides("shortest_edge", "longest_edge")
        d.resize_by("yolos", side, max_size=longest, multiple=16)
    else:
        d.resize()
    d.values()
    _pad_with_mask(d)


def maskformer(d: ProcessorDraft) -> None:
    d.resize(d["size_divisor"] or 1)
    d.values()
    d.pad_batch("pixel_mask")


def vilt(d: ProcessorDraft, *, crops: bool = False) -> None:
    if d["do_resize"]:
        side = d.sides("shortest_edge")
        d.resize_by("vilt", side, max_size=int(1333 / 800 * side), multiple=d["size_divisor"] or 1)
    if crops and d["do_center_crop"]:
        d.crop_to(d.sides("shortest_edge", of="crop_size"))
    d.values()
    if d["do_pad"]:
        d.outputs |= {"pad": True, "mask": "pixel_mask"}


def sam(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        d.resize_by("sam", d.sides("longest_edge"))
    d.values()
    if d["do_pad"]:
        d.pad_batch()
    d.outputs |= {"original_size": "original_sizes", "size": "reshaped_input_sizes"}


def sam2(d: ProcessorDraft) -> None:
    plain(d)
    d.outputs["original_size"] = "original_sizes"


def pixtral(d: ProcessorDraft) -> None:
    if d["do_resize"]:
        box = d.sides("longest_edge") if d.has_sides("longest_edge") else d.box()
        patch = d["patch_size"]
        d.resize_by(
            "pixtral", box, multiple=patch if isinstance(patch, int) else d.box("patch_size")
        )
    d.values()
    d.outputs |= {"size": "image_sizes", "pad": bool(d["do_pad"])}


def idefics2(d: ProcessorDraft) -> None:
    if d["do_resize"] and d.has_sides("shortest_edge", "longest_edge"):
        least, most = d.sides("shortest_edge", "longest_edge")
        d.resize_by("idefics2", most, min_size=least)
    elif d["do_resize"]:
        d.resize_to(d.box())
    d.values()
    if d["do_pad"]:
        if not (d["do_rescale"] or d["do_normalize"]):
            d.refuse("without do_rescale and do_normalize, the stock type depends on the padding")
        d.outputs |= {"pad": True, "mask": "pixel_attention_mask"}


def tvp(d: ProcessorDraft) -> None:
    if d["do_resize"] and d.has_sides("longest_edge"):
        d.resize_by("tvp", d.sides("longest_edge"))
    else:
        d.resize()
    _crop_and_values(d)
    if d["do_pad"]:
        if d["pad_mode"] != "constant":
            d.refuse(f"pad_mode is {d['pad_mode']!r}; it must be 'constant'")
        d.outputs["pad_size"] = d.box("pad_size")
    if d["do_flip_channel_order"]:
        d.add(op.SwapRedBlue())


def superpoint(d: ProcessorDraft) -> None:
    d.resize()
    d.rescale()


def oneformer(d: ProcessorDraft) -> None:
    d.resize()
    d.values()
    d.outputs |= {"pad": True, "mask": "pixel_mask"}


def oneformer_tasks(tasks: Any) -> list[str]:
    return [f"the task is {task}" for task in (["panoptic"] if tasks is None else tasks)]


def apertus(d: ProcessorDraft, *, is_emu3: bool = False) -> None:
    """Emu3 does not read its area from `size`, and always pads."""
    if d["do_resize"]:
        names = ("min_pixels", "max_pixels")
        least, most = map(d.number, names) if is_emu3 else d.sides(*names)
        d.resize_by("qwen2_vl", multiple=d["spatial_factor"], min_pixels=least, max_pixels=most)
    d.values()
    d.outputs |= {"size": "image_sizes", "pad": is_emu3 or bool(d["do_pad"])}
