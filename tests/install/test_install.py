"""Pixlane as others get it: each way of installing must run the main job outside the checkout."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import pixlane as pxl
from support import COMMAND, ROOT, assert_same, examples_in, picture


def run(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, **options)
    assert result.returncode == 0, (result.stdout[-3000:] + result.stderr[-3000:]).decode()
    return result.stdout


def failure_of(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert result.returncode > 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stderr


@pytest.fixture
def expected(photos):
    return pxl.Pipeline.preset("imagenet-eval").batch(photos[1]).images


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new environment of Python 3.12 or later that has the wheel of the source archive."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    finding = "import pythons; print(pythons.find_python(or_later=True))"
    python = run(sys.executable, "-c", finding, cwd=ROOT / "tools").decode().splitlines()[-1]
    # With the checkout's compiler, warnings and relative paths, ccache has the objects already.
    settings = (ROOT / "build/release/CMakeCache.txt").read_text().splitlines()
    shared = ("CMAKE_CXX_COMPILER:", "PIXLANE_WERROR:")
    (launcher,) = (line for line in settings if line.startswith("CMAKE_CXX_COMPILER_LAUNCHER:"))
    caching = {
        "CMAKE_ARGS": " ".join(f"-D{line}" for line in settings if line.startswith(shared)),
        "CMAKE_CXX_COMPILER_LAUNCHER": launcher.partition("=")[2],
        "CCACHE_BASEDIR": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "SKBUILD_BUILD_DIR": "build/release",
    }
    run(sys.executable, ROOT / "tools/make_wheel.py", tmp_path, env={**os.environ, **caching})
    environment = tmp_path / "environment"
    run(python, "-m", "venv", "--without-pip", environment)
    (wheel,) = tmp_path.glob("pixlane-*-cp312-abi3-manylinux*.whl")
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python")
    run(*pip, "install", "--no-compile", wheel)
    return environment


def test_the_wheel_of_the_source_archive(environment, photos, expected, tmp_path):
    assert not list(environment.rglob("pixlane-sim*"))
    assert [file.name for file in environment.glob("lib/**/pixlane/*.so")] == ["_core.abi3.so"]

    # Of the system it takes only what every Linux has.
    (site,) = environment.glob("lib/*/site-packages")
    found = run("ldd", *site.glob("pixlane/*.so"), site / "pixlane.scripts/pixlane").decode()
    outside = set(re.findall(rf"(\S+)\.so\S* => (?!{site}/)", found))
    assert outside <= {"libc", "libm", "libstdc++", "libgcc_s", "libz"}
    assert "not found" not in found
    licences = " ".join(file.name for file in site.glob("pixlane-*/licenses/bundled/*"))
    bundled = [re.match("lib[A-Za-z]+", file.name)[0] for file in site.glob("pixlane.libs/*")]
    assert {"libjpeg", "libtiff"} < set(bundled)
    assert "libjbig" not in found + " ".join(bundled)
    headers = ["libhwy", "nlohmann", "libcli11", "nanobind", "robin-map"]
    for name in {*bundled, *headers, "Apache-2.0"} - {"libpixlane"}:
        assert name.lower() in licences.lower()

    program = environment / "bin/pixlane"
    run(program, "run", "imagenet-eval", photos[0], "-o", "command.npy", cwd=tmp_path)
    assert_same(np.load(tmp_path / "command.npy"), expected)
    code = """
import importlib.resources, sys, numpy, pixlane
assert pixlane.__file__.startswith(sys.prefix)
assert (importlib.resources.files("pixlane") / "py.typed").is_file()
numpy.save("python.npy", pixlane.Pipeline.preset("imagenet-eval").batch(sys.argv[1:]).images)
"""
    run(environment / "bin/python", "-c", code, *photos[1], cwd=tmp_path)
    assert_same(np.load(tmp_path / "python.npy"), expected)


@pytest.mark.parametrize("codec", ["lzw", "zlib", "lzma", "zstd", "jpeg", "webp", "lerc"])
def test_the_wheel_keeps_the_other_codecs_of_tiff(environment, codec, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", picture(), compression=codec)
    run(environment / "bin/pixlane", "convert", "in.tif", "-o", "wheel.tif", cwd=tmp_path)
    run(COMMAND, "convert", "in.tif", "-o", "checkout.tif", cwd=tmp_path)
    assert_same(tifffile.imread(tmp_path / "wheel.tif"), pxl.read(tmp_path / "in.tif"))
    assert (tmp_path / "wheel.tif").read_bytes() == (tmp_path / "checkout.tif").read_bytes()


def test_the_wheel_refuses_jbig(environment, tmp_path):
    # The system's libtiff writes a real JBIG file, and reads it.
    (tmp_path / "jbig.cpp").write_text("""
#include <tiffio.h>
int main(int count, char**) {
  unsigned char bits[64] = {1, 2, 3};
  TIFF* file = TIFFOpen("a.tif", count > 1 ? "w" : "r");
  if (count == 1) return TIFFReadEncodedStrip(file, 0, bits, 64) == 64 ? 0 : 1;
  TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
  TIFFSetField(file, TIFFTAG_IMAGEWIDTH, 8);
  TIFFSetField(file, TIFFTAG_IMAGELENGTH, 64);
  TIFFSetField(file, TIFFTAG_COMPRESSION, COMPRESSION_JBIG);
  TIFFWriteEncodedStrip(file, 0, bits, 64);
  TIFFClose(file);
}""")
    run("c++", "jbig.cpp", "-ltiff", "-o", "jbig", cwd=tmp_path)
    run("./jbig", "write", cwd=tmp_path)
    run("./jbig", cwd=tmp_path)

    reading = "import pixlane; pixlane.read('a.tif', partial=True)"
    for program, *arguments in (
        ("python", "-c", reading),
        ("pixlane", "convert", "a.tif", "-o", "a.png"),
    ):
        error = failure_of(environment / "bin" / program, *arguments, cwd=tmp_path)
        assert "JBIG) is not supported" in error
    assert not (tmp_path / "a.png").exists()

    # Pixlane never asks libtiff to decode such a file, but the wheel's libtiff would refuse too.
    (libtiff,) = environment.glob("lib/*/site-packages/pixlane.libs/libtiff-*")
    run("c++", "jbig.cpp", libtiff, f"-Wl,-rpath,{libtiff.parent}", "-o", "jbig", cwd=tmp_path)
    assert "has no JBIG codec" in failure_of("./jbig", cwd=tmp_path)


@pytest.mark.parametrize(
    ("library", "symbol", "message"),
    [
        ("libreadline.so.8", "readline", "would bundle libreadline"),
        ("libjbig.so.0", "jbg_dec_in", "needs libjbig.so.0, which is under the GPL"),
        ("libm.so.6", "PyFrame_GetLasti", "abi3audit --strict"),
    ],
)
def test_no_wheel_is_made_with_gpl_code_or_an_unstable_symbol(library, symbol, message, tmp_path):
    information = tmp_path / "tree/a-1.dist-info"
    information.mkdir(parents=True)
    (information / "METADATA").write_text("Metadata-Version: 2.1\nName: a\nVersion: 1\n")
    (information / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: cp312-abi3-linux_{os.uname().machine}\n"
    )
    (tmp_path / "a.c").write_text(f"void {symbol}(); void PyInit_a() {{ {symbol}(); }}")
    # auditwheel refuses a module that is not linked to the C library.
    linking = ("-shared", "-Wl,--no-as-needed", f"-l:{library}")
    run("cc", "-fPIC", "a.c", *linking, "-o", "tree/a.abi3.so", cwd=tmp_path)
    run(sys.executable, "-m", "wheel", "pack", "tree", cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    (tmp_path / "dist").mkdir()
    code = "import make_wheel, pathlib, sys; make_wheel.bundle(*map(pathlib.Path, sys.argv[1:]))"
    error = failure_of(sys.executable, "-c", code, wheel, tmp_path / "dist", cwd=ROOT / "tools")
    assert message in error
    assert not list((tmp_path / "dist").iterdir())


def test_a_python_that_cannot_build_the_wheel_is_named(tmp_path):
    command = (sys.executable, ROOT / "tools/make_wheel.py", tmp_path)
    error = failure_of(*command, env={**os.environ, "PYTHON312": "false"})
    assert re.search("Python 3.12 or later.* is needed, but PYTHON312 is false", error)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", ROOT / "build/release", "--prefix", folder)
    return folder


def build_against(prefix, source, build):
    run("cmake", "-S", source, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)


def test_the_manuals_cpp(prefix, tmp_path):
    (first,), (loading,), (launching,) = (
        examples_in(f"docs/{page}.md", "cpp") for page in ("installing", "loader", "kernels")
    )
    include, first = first.split("\n", 1)
    source = examples_in("docs/kernels.md", "python")[0].split('"""')[1]
    (tmp_path / "app.cpp").write_text(f"""{include}
#include <pixlane/devices.h>
#include <pixlane/kernel.h>
int batches = 0;
void train(const auto&, const auto&) {{ ++batches; }}
int main() {{
  static unsigned char room[1080 * 1920 * 3];
  {{ const auto* pixels = room; {first} }}
  {{ {loading} }}
  const char* source = R"({source})";
  const char* device = "opencl";
  const pixlane::Image image = pixlane::read("cat.jpg");
  const int count = static_cast<int>(image.shape().bytes());
  {launching}
  return batches == 1 ? 0 : 1;
}}""")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
        + examples_in("docs/installing.md", "cmake")[0]
    )
    (tmp_path / "train/cat").mkdir(parents=True)
    for name in ("cat.jpg", "train/cat/a.jpg"):
        pxl.write(tmp_path / name, picture(300, 400))
    pxl.Pipeline.preset("imagenet-train").save(tmp_path / "recipe.json")
    build_against(prefix, tmp_path, tmp_path / "build")
    # With nothing cached, it ends while PoCL is still compiling its kernel.
    caches = dict.fromkeys(("PIXLANE_CACHE", "POCL_CACHE_DIR"), str(tmp_path / "cache"))
    run(tmp_path / "build/app", cwd=tmp_path, env={**os.environ, **caches})
    assert pxl.read(tmp_path / "small.png").shape == (256, 341, 3)


def test_find_package_serves_a_recipe_saved_from_python(prefix, photos, tmp_path):
    build = tmp_path / "build"
    build_against(prefix, ROOT / "examples/cpp", build)
    for preset in ("imagenet-eval", "imagenet-train"):
        pipe = pxl.Pipeline.preset(preset, seed=0)
        pipe.save(tmp_path / "recipe.json")
        raw = run(build / "preprocess", tmp_path / "recipe.json", *photos[1])
        assert raw == pipe.batch(photos[1]).images.tobytes()
    assert run(prefix / "bin/pixlane", "--version").startswith(b"pixlane ")

    # It has only the installed headers.
    build_against(prefix, ROOT / "examples/sinoatrial_node", tmp_path / "node")
    assert b"cycle length 320." in run(
        tmp_path / "node/sinoatrial_node", "--cells=1", "--seconds=9", cwd=tmp_path
    )


def test_a_c_program_serves_a_recipe(prefix, photos, tmp_path):
    build_against(prefix, ROOT / "examples/c", tmp_path / "build")
    steps = [pxl.Resize((32, 48)), pxl.Patches(16), pxl.ToTensor(), pxl.Outputs(grid="grid")]
    pxl.Pipeline(steps).save(tmp_path / "recipe.json")
    printed = run(tmp_path / "build/model_inputs", "recipe.json", photos[1][0], cwd=tmp_path)
    assert printed == b"output0.bin: pixel_values float32 1 6 768\noutput1.bin: grid int64 1 2\n"
    for number, expected in enumerate(pxl.Pipeline(steps)(photos[1][0]).values()):
        assert (tmp_path / f"output{number}.bin").read_bytes() == expected.tobytes()


def test_missing_dependencies_are_named(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("hwy", "PNG")]
    result = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, "-GNinja", *hidden], capture_output=True, text=True
    )
    assert result.returncode != 0
    assert "apt-get install libhwy-dev libpng-dev" in result.stderr
