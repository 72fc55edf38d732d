"""What a pipeline does when it is not told how to read a file, or which seed to use."""

import pickle

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pxl
from support import assert_same, command, noise, picture

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_recipe(steps, *arguments, status=0):
    pxl.Pipeline(steps).save("recipe.json")
    return command("run", "recipe.json", *arguments, status=status)


@pytest.mark.parametrize("step", [pxl.Histogram(), pxl.Sharpness(), pxl.LbpHistogram()])
def test_a_measure_sees_the_stored_depth_and_channels(step):
    pxl.write("a.png", deep := noise((20, 30), np.uint16))
    assert_same(pxl.Pipeline([step])("a.png"), pxl.Pipeline([step])(deep))


def test_depth_is_kept_and_an_image_file_keeps_its_channels():
    pxl.write("a.tif", twelve_bits := noise((20, 30), np.uint16) >> 4)
    pxl.write("b.png", rgba := noise((20, 30, 4)))
    steps, small = [pxl.Resize(10)], pxl.resize(twelve_bits, 10)
    assert_same(pxl.Pipeline(steps)("a.tif"), np.dstack([small] * 3))
    assert_same(pxl.Pipeline(steps)("b.png"), pxl.resize(rgba[..., :3], 10))
    run_recipe(steps, "a.tif", "b.png", "-o", "out/", "--format=png")
    assert_same(pxl.read("out/a.png", "native"), small)
    assert_same(pxl.read("out/b.png", "native"), pxl.resize(rgba, 10))
    command("resize", "@/dev/stdin", "--size=10", "-o", "x.npy", input="a.tif\n")
    assert_same(np.load("x.npy")[0, ..., 0], small)


def test_a_format_without_alpha_has_white_behind_it_but_never_loses_depth():
    pxl.write("a.png", noise((20, 30, 4)))
    run_recipe([pxl.Flip()], "a.png", "-o", "a.ppm")
    assert_same(pxl.read("a.ppm"), pxl.flip(pxl.read("a.png", background=255)))
    pxl.write("b.png", noise((20, 30), np.uint16) >> 4)
    assert "--mode" in run_recipe([pxl.Flip()], "b.png", "-o", "b.jpg", status=1).stderr
    run_recipe([pxl.Flip()], "b.png", "-o", "b.jpg", "--mode=rgb")


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_a_coloured_fill_is_given_rgb(channels):
    pxl.write("a.png", noise((4, 4, channels)))
    run_recipe([pxl.Pad(1, 0, 0, 0, fill=(255, 0, 0))], "a.png", "-o", "b.png")
    assert pxl.read("b.png", "native")[0, 0].tolist() == [255, 0, 0, 255][: 4 - channels % 2]


def test_mixed_depths_for_one_array_are_refused():
    pxl.write("a.png", noise((20, 30, 3)))
    pxl.write("b.png", noise((20, 30, 3), np.uint16))
    steps = [pxl.Resize((8, 8))]
    assert "--mode rgb" in run_recipe(steps, "a.png", "b.png", "-o", "x.npy", status=1).stderr
    with pytest.raises(pxl.InvalidArgument, match=r"a\.png gives uint8 but b\.png .* mode"):
        pxl.Pipeline(steps).batch(["a.png", "b.png"], on_error="skip")
    assert pxl.Pipeline([pxl.Decode(), *steps]).batch(["a.png", "b.png"]).images.dtype == np.uint8
    assert pxl.Pipeline([*steps, pxl.ToTensor()]).batch(["a.png", "b.png"]).images.ndim == 4


def test_white_is_one_in_a_tensor_whatever_the_file_declares():
    with open("a.pgm", "wb") as file:
        file.write(b"P5 2 1 4095\n" + np.array([4095, 0], ">u2").tobytes())
    assert pxl.Pipeline([pxl.ToTensor()])("a.pgm")[0].tolist() == [[1, 0]]


def test_a_tiff_of_many_bands_keeps_them_but_gives_a_tensor_its_colours():
    tifffile.imwrite("a.tif", bands := noise((8, 8, 6)), photometric="rgb", planarconfig="contig")
    assert_same(pxl.Pipeline([])("a.tif"), bands)
    assert_same(pxl.Pipeline([pxl.ToTensor()])("a.tif"), pxl.to_tensor(bands[..., :3]))


def test_native_rgba_is_halftoned_alike_fused_and_step_by_step():
    pxl.write("a.png", rgba := noise((20, 30, 4)))
    pipe = pxl.Pipeline([pxl.Decode("native"), pxl.Pad(4, 4, 4, 4), pxl.Halftone()])
    assert_same(pipe("a.png"), pxl.halftone(pxl.pad(rgba, 4, 4, 4, 4)))


def test_on_white_has_pillows_bytes_and_leaves_files_alone():
    alpha, value = np.meshgrid(np.arange(256), np.arange(256))
    image = Image.fromarray(np.dstack([value, value, value, alpha]).astype(np.uint8))
    pipe = pxl.Pipeline([pxl.Decode(on_white=True)])
    white = Image.new("RGBA", image.size, "white")
    assert_same(pipe(image), Image.alpha_composite(white, image).convert("RGB"))
    image.save("a.png")
    assert_same(pipe("a.png"), image.convert("RGB"))


def test_pipelines_without_a_seed_differ_and_pickles_keep_theirs():
    steps, image = [pxl.RandomResizedCrop(16)], picture()
    a, b = pxl.Pipeline(steps), pxl.Pipeline(steps)
    assert a.seed != b.seed
    assert not np.array_equal(a.batch([image] * 4).images, b.batch([image] * 4).images)
    for copy in (pickle.loads(pickle.dumps(a)), pxl.Pipeline(steps, seed=a.seed)):
        assert_same(copy(image, index=3), a(image, index=3))


def test_a_label_is_not_taken_for_an_index():
    with pytest.raises(TypeError):
        pxl.Pipeline([pxl.RandomHorizontalFlip()])(picture(), 3)


@pytest.mark.parametrize(
    "shape", [(20, 30, 3), (3, 20, 30), (20, 30, 1), (60, 70, 13), (20, 30), (600,)]
)
def test_one_image_is_not_a_batch(shape):
    with pytest.raises(pxl.InvalidArgument, match="may be one image"):
        pxl.Pipeline([pxl.Flip()]).batch(noise(shape), on_error="skip")


@pytest.mark.parametrize("shape", [(5, 20, 30), (1, 20, 30), (3, 20, 30, 1)])
def test_a_stack_of_gray_images_is(shape):
    stack = noise(shape)
    assert_same(pxl.Pipeline([pxl.Flip()]).batch(stack).images, stack[:, :, ::-1])


def test_a_recipe_of_the_most_steps_runs():
    pxl.write("a.png", image := noise((4, 6, 3)))
    run_recipe([pxl.Flip()] * 256, "a.png", "-o", "b.png")
    assert_same(pxl.read("b.png"), image)
    with pytest.raises(pxl.LimitError, match="257 steps"):
        pxl.Pipeline([pxl.Flip()] * 257)


def test_errors_carry_their_source_and_reason():
    with open("a: b.jpg", "w") as file:
        file.write("text")
    pipe = pxl.Pipeline([])
    errors = [error for _, _, error in pipe.batch(["a: b.jpg", b"text", "c.jpg"], "skip").errors]
    for copies in (errors, pickle.loads(pickle.dumps(errors))):
        assert [error.source for error in copies] == ["a: b.jpg", "source 1", "c.jpg"]
        assert copies[0].reason == copies[1].reason == str(copies[0]).removeprefix("a: b.jpg: ")
        assert copies[2].reason == "cannot open: No such file or directory"
    with pytest.raises(pxl.InvalidArgument) as raised:
        pxl.Resize(0)
    assert (raised.value.source, raised.value.reason) == ("", str(raised.value))


def test_declared_depths_are_not_mixed_and_integers_without_a_white_are_not_scaled():
    with open("a.pgm", "wb") as file:
        file.write(b"P5 2 1 4095\n" + np.array([4095, 0], ">u2").tobytes())
    pxl.write("b.png", noise((1, 2), np.uint16))
    pipe = pxl.Pipeline([pxl.Flip()])
    with pytest.raises(pxl.InvalidArgument, match="uint16 up to 4095"):
        pipe.batch(["a.pgm", "b.png"])
    with pytest.raises(pxl.InvalidArgument, match=r'4095.* Decode\(mode="rgb"\)'):
        pxl.run(pipe, ["a.pgm", "b.png"], "x.npy")
    assert pxl.Pipeline([pxl.ToTensor(scale=False)])("a.pgm").max() == 4095
    np.save("c.npy", np.full((2, 2), 300, np.int32))
    with pytest.raises(pxl.DecodeError, match="no white"):
        pxl.Pipeline([pxl.ToTensor()])("c.npy")


def test_an_image_file_keeps_a_transparent_colour():
    Image.fromarray(np.array([[5, 9]], np.uint8)).save("a.png", transparency=5)
    pxl.run(pxl.Pipeline([pxl.Flip()]), "a.png", "b.png")
    assert pxl.read("b.png", "native").tolist() == [[[9, 255], [5, 0]]]
