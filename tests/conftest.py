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


@pytest.fixture(params=["opencl", "cuda"])
def device(request):
    """The name of each back end's first device."""
    try:
        pxl.synchronize(request.param)
    except pxl.DeviceError as error:
        pytest.skip(str(error))
    return f"{request.param}:0"
