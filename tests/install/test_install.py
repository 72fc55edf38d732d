"""Pixlane as others get it: each way of installing must run the main job outside the checkout."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import pixlane as pxl
from support import ROOT, assert_same, examples_in, picture


def run(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, **options)
    assert result.returncode == 0, (result.stdout[-3000:] + result.stderr[-3000:]).decode()
    return result.stdout


@pytest.fixture
def expected(photos):
    return pxl.Pipeline.preset("imagenet-eval").batch(photos[1]).images


def test_the_wheel_of_the_source_archive(photos, expected, tmp_path):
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
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python")
    run(*pip, "install", "--no-compile", *tmp_path.glob("pixlane-*manylinux*.whl"))
    assert not list(environment.rglob("pixlane-sim*"))

    # Of the system it takes only what every Linux has.
    (site,) = environment.glob("lib/*/site-packages")
    found = run("ldd", *site.glob("pixlane/*.so"), site / "pixlane.scripts/pixlane").decode()
    outside = set(re.findall(rf"(\S+)\.so\S* => (?!{site}/)", found))
    assert outside <= {"libc", "libm", "libstdc++", "libgcc_s", "libz"}
    licences = " ".join(file.name for file in site.glob("pixlane-*/licenses/bundled/*"))
    bundled = [re.match("lib[A-Za-z]+", file.name)[0] for file in site.glob("pixlane.libs/*")]
    assert {"libjpeg", "libtiff"} < set(bundled)
    for name in [*bundled, "libhwy", "nlohmann", "libcli11", "nanobind", "Apache-2.0"]:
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
