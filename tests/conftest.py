from pathlib import Path

import pytest
from hypothesis import settings

import pixlane as pxl
from support import encode, picture

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100
)
settings.load_profile("seeded")


@pytest.fixture
def photos(tmp_path):
    """A folder of JPEG and PNG files of several sizes, and those files in sorted order."""
    folder = tmp_path / "photos"
    files = [folder / name for name in ("a.jpg", "b.JPG", "cats/c.png", "cats/d.jpeg", "e.jpg")]
    for seed, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        pixels = picture(260 + 31 * seed, 400 - 17 * seed, seed)
        file.write_bytes(encode(pixels, "PNG" if file.suffix == ".png" else "JPEG"))
    return folder, files


def _present(name):
    try:
        pxl.synchronize(name)
    except pxl.DeviceError as error:
        pytest.skip(str(error))
    return name


@pytest.fixture(params=["opencl", "cuda"])
def device(request):
    """The name of each back end's first device."""
    return f"{_present(request.param)}:0"


@pytest.fixture(params=["cpu", "opencl", "cuda"])
def device_or_cpu(request):
    """As `device`, with the CPU first."""
    return _present(request.param)


@pytest.fixture
def hub_file():
    """A function that gives a file of a model on Hugging Face, or skips if that is out of reach."""
    hub = pytest.importorskip("huggingface_hub")

    def download(model, name):
        try:
            return Path(hub.hf_hub_download(model, name))
        except OSError as error:
            pytest.skip(f"cannot download {name} of {model}: {error}")

    return download
