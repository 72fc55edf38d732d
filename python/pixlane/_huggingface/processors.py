"""The table of processors, by their classes' names without "ImageProcessor"."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from . import single_images as one
from . import tiles_and_patches as many
from .draft import ProcessorDraft

Build = Callable[[ProcessorDraft], None]


@dataclass(frozen=True)
class Processor:
    """How one class works.

    Attributes:
        build: It adds the steps.
        inert: Settings that change nothing in a picture's outputs, or that `build` reads only if
            another is on, with spaces between them.
        is_grouped: Whether the first axis is of samples, each of which may have several pictures.
        converts: Whether `do_convert_rgb` has any effect.
        for_several: The steps for a picture that shares its sample, if they are others.
        text: The name of a call's second input, which is text, and what makes that output of it.
    """

    build: Build
    inert: str = ""
    is_grouped: bool = False
    converts: bool = True
    for_several: Build | None = None
    text: tuple[str, Callable[[Any], Any]] | None = None


def _each(names: str, processor: Processor) -> dict[str, Processor]:
    return dict.fromkeys(names.split(), processor)


_UNPADDED = partial(one.plain, pads=False)
_UNCROPPED = partial(one.plain, pads=False, crops=False)
_OF_ANNOTATIONS = "format do_convert_annotations return_segmentation_masks max_size"
_OF_MASKS = "ignore_index num_labels do_reduce_labels reduce_labels size_divisibility"
_OF_OCR = "ocr_lang tesseract_config"
_DPT = Processor(one.dpt, "ensure_multiple_of keep_aspect_ratio size_divisor")
_OF_AYA = "img_size patch_size downsample_factor max_splits_per_img"
# Qwen's Omni models keep their audio's settings in the same file.
_OF_AUDIO = (
    "chunk_length dither feature_size hop_length n_fft n_samples nb_max_frames padding_side "
    "padding_value return_attention_mask sampling_rate"
)
_TILES = "min_patches max_patches"
_IDEFICS3 = Processor(many.idefics3, "max_image_tiles video_sampling", is_grouped=True)
_FLAVA = " ".join(
    [
        "input_size_patches total_mask_patches",
        *(f"mask_group_{a}_{b}" for a in ("min", "max") for b in ("patches", "aspect_ratio")),
        *(
            f"codebook_do_{n}"
            for n in ("resize", "center_crop", "rescale", "map_pixels", "normalize")
        ),
        *(f"codebook_{n}" for n in ("size", "resample", "crop_size", "rescale_factor")),
        "codebook_image_mean codebook_image_std",
    ]
)


def _like_qwen(**how: Any) -> Processor:
    return Processor(
        partial(many.qwen2_vl, **how), f"min_pixels max_pixels spatial_patch_size {_OF_AUDIO}"
    )


PROCESSORS: dict[str, Processor] = {
    **_each(
        "Bit Chameleon ChineseCLIP CLIP DeiT MobileNetV1 OwlViT PI0 PPChart2Table Pvt Siglip "
        "Tipsv2 Tipsv2Dpt ViT",
        Processor(one.plain),
    ),
    **_each("Beit MobileNetV2", Processor(_UNPADDED, _OF_MASKS)),
    **_each("PPDocLayoutV2 PPDocLayoutV3", Processor(partial(one.plain, antialias=False))),
    **_each("DeepseekVL Janus", Processor(one.janus, "min_size background_color")),
    **_each("DPT CHMv2", replace(_DPT, inert=f"{_DPT.inert} do_reduce_labels")),
    **_each(
        "Detr ConditionalDetr DeformableDetr GroundingDino RTDetr",
        Processor(one.detr, _OF_ANNOTATIONS),
    ),
    **_each("MaskFormer Mask2Former", Processor(one.maskformer, _OF_MASKS)),
    **_each("Sam2 Sam3", Processor(one.sam2, "mask_size mask_pad_size")),
    "Apertus1p5": Processor(one.apertus, "spatial_factor"),
    "Blip": Processor(one.plain, "size_divisor"),
    "BridgeTower": Processor(partial(one.vilt, crops=True), "size_divisor"),
    "ConvNext": Processor(one.convnext, "crop_pct"),
    "DepthPro": Processor(one.depth_pro),
    "DINOv3ViT": Processor(one.dinov3),
    "Donut": Processor(one.donut),
    "EfficientNet": Processor(one.efficientnet),
    "Emu3": Processor(partial(one.apertus, is_emu3=True), "spatial_factor min_pixels max_pixels"),
    "Eomt": Processor(one.eomt, _OF_MASKS),
    "Flava": Processor(_UNPADDED, _FLAVA),
    "GLPN": Processor(one.glpn, "size_divisor"),
    "Idefics": Processor(one.plain, "image_size image_num_channels"),
    "Idefics2": Processor(one.idefics2, is_grouped=True),
    "LayoutLMv2": Processor(one.layoutlmv2, _OF_OCR),
    "LayoutLMv3": Processor(_UNCROPPED, _OF_OCR),
    "Levit": Processor(one.levit),
    "Llava": Processor(one.llava),
    "MobileViT": Processor(one.mobilevit, f"{_OF_MASKS} do_flip_channels"),
    "OneFormer": Processor(
        one.oneformer,
        f"{_OF_MASKS} repo_path class_info_file num_text metadata max_size",
        text=("task_inputs", one.oneformer_tasks),
    ),
    "Perceiver": Processor(one.perceiver),
    "Pixtral": Processor(one.pixtral, "patch_size"),
    "PoolFormer": Processor(one.poolformer, "crop_pct"),
    "PPLCNet": Processor(one.pp_lcnet, "resize_short size_divisor"),
    "PromptDepthAnything": replace(
        _DPT, inert=f"{_DPT.inert} prompt_scale_to_meter", converts=False
    ),
    "RfDetr": Processor(one.rf_detr, _OF_ANNOTATIONS),
    "Sam": Processor(one.sam, "mask_size mask_pad_size"),
    "Sapiens2": Processor(
        one.sapiens2, f"{_OF_MASKS} keypoint_heatmap_downscale_factor keypoint_heatmap_sigma"
    ),
    "Segformer": Processor(_UNCROPPED, _OF_MASKS),
    "SegGpt": Processor(_UNCROPPED, "num_labels", converts=False),
    "SuperPoint": Processor(one.superpoint),
    "Swin2SR": Processor(one.swin2sr, "size_divisor"),
    "TextNet": Processor(one.textnet, "size_divisor"),
    "Tvp": Processor(one.tvp, "pad_mode", is_grouped=True),
    "VideoLlava": Processor(one.video_llava),
    "VideoMAE": Processor(_UNPADDED, is_grouped=True),
    "Vilt": Processor(one.vilt, "size_divisor"),
    "Vivit": Processor(one.vivit, is_grouped=True),
    "Yolos": Processor(one.yolos, _OF_ANNOTATIONS),
    # Tiles.
    **_each("Idefics3 SmolVLM UltraVBert", _IDEFICS3),
    "Cohere2Vision": Processor(partial(many.internvl, rule="cohere2"), f"{_TILES} {_OF_AYA}"),
    "Gemma3": Processor(
        many.gemma3,
        "pan_and_scan_min_crop_size pan_and_scan_max_num_crops pan_and_scan_min_ratio_to_activate",
    ),
    "GotOcr2": Processor(many.internvl, f"{_TILES} {_OF_AYA}"),
    "LlavaNext": Processor(many.llava_next, "aspect_ratio_setting"),
    "LlavaOnevision": Processor(
        many.llava_next, "image_grid_pinpoints", for_several=many.llava_one_of_several
    ),
    "Ovis2": Processor(many.ovis2, f"{_TILES} use_covering_area_grid"),
    # Patches.
    **_each("Qwen2VL CohereCompass Ernie4_5_VLMoe Ernie4_5_VL_Moe MiniMaxM3VL", _like_qwen()),
    **_each("Glm4v Glm46V Glmga", _like_qwen(rule="glm4v")),
    **_each("HunYuanVL HYV4VL", _like_qwen(order="rows", resample=3)),
    "Cosmos3Edge": _like_qwen(rule="glm4v", layout="hwc"),
    "Gemma4": Processor(many.gemma4),
    "Ovis2_5": _like_qwen(rule="ovis"),
    "PaddleOCRVL": _like_qwen(rule="paddleocr", order="rows", flatten=False),
    "Siglip2": Processor(many.siglip2),
    "VideoLlama3": _like_qwen(merges="image_merge_sizes"),
}
