"""`pixlane.sklearn`, in scikit-learn's own pipelines and searches."""

import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.utils import estimator_checks
from sklearn.utils.parallel import Parallel, delayed

import pixlane as pxl
from pixlane.sklearn import ImageFeatures, _default_threads
from support import ROOT, assert_same, command, noise, python, write_textures

STEPS = [pxl.LbpHistogram(((8, 1), (16, 2)), grid=(2, 1))]
SMALL = [pxl.Resize((3, 2))]


@pytest.fixture
def textures(tmp_path):
    files = write_textures(tmp_path / "textures")
    return files, [file.parent.name for file in files]


def test_every_form_of_x_gives_the_pipelines_results(textures):
    files = textures[0]
    names = list(map(str, files))
    images = [pxl.read(file) for file in files]
    expected = pxl.Pipeline(STEPS).batch(files).images
    for X in (
        files,
        tuple(names),
        np.array(names),
        np.array(files, object)[:, None],
        pd.Series(names, index=range(len(names), 0, -1)),
        pd.DataFrame({"file": names}),
        [file.read_bytes() for file in files],
        images,
        np.stack(images),
        [Image.fromarray(image) for image in images],
    ):
        assert_same(ImageFeatures(STEPS).fit_transform(X), expected)


def test_on_a_device(textures, device):
    features = ImageFeatures(SMALL, device=device).fit_transform(textures[0])
    assert_same(features, ImageFeatures(SMALL).fit_transform(textures[0]))


@pytest.mark.parametrize(
    ("steps", "dtype", "last_name"),
    [
        (SMALL, np.float32, "resize_2_1_2"),
        ([pxl.Histogram()], np.float64, "histogram_2_255"),
        ([pxl.Sharpness()], np.float64, "sharpness"),
        ([], np.float32, "pixel_7_8_2"),
    ],
)
def test_any_result_is_flattened_to_floats(steps, dtype, last_name):
    images = noise((4, 8, 9, 3))
    features = ImageFeatures(steps).fit(images)
    expected = pxl.Pipeline(steps).batch(images).images.reshape(4, -1).astype(dtype)
    assert_same(features.transform(images), expected)
    names = features.get_feature_names_out()
    assert (len(set(names)), names[-1]) == (expected.shape[1], last_name)


def test_bfloat16_is_its_values_not_its_bits():
    images = noise((2, 4, 4, 3))
    rounded = ImageFeatures([pxl.ToTensor(dtype="bfloat16")]).fit_transform(images)
    exact = ImageFeatures([pxl.ToTensor()]).fit_transform(images)
    np.testing.assert_allclose(rounded, exact, rtol=2**-8)  # It has eight bits of precision.


@pytest.mark.parametrize(("method", "bins"), [("uniform", 10), ("nri_uniform", 59), ("ror", 36)])
def test_names_say_which_scale_cell_and_bin_a_feature_is(method, bins):
    image = noise((12, 18))
    step = pxl.LbpHistogram(((4, 1), (8, 1.5)), method, (2, 3), "none")
    table = ImageFeatures([step]).set_output(transform="pandas").fit_transform([image])
    cell = table.filter(like="lbp_p8_r1.5_cell1_0_")
    assert list(cell) == [f"lbp_p8_r1.5_cell1_0_bin{number}" for number in range(bins)]
    codes = pxl.lbp(image, 8, 1.5, method)[6:, :6]
    counts = cell.to_numpy()[0]
    assert counts[counts > 0].tolist() == np.unique(codes, return_counts=True)[1].tolist()


@pytest.mark.parametrize(
    ("short", "full"),
    [({"grid": 2}, {"grid": (2, 2)}), ({"scales": np.array([[4, 2]])}, {"scales": [(4, 2)]})],
)
def test_short_forms_of_parameters_give_the_same_names(short, full):
    def names(features):
        return features.fit([noise((12, 18))]).get_feature_names_out().tolist()

    expected = names(ImageFeatures([pxl.LbpHistogram(**full)]))
    assert names(ImageFeatures([pxl.LbpHistogram(**short)])) == expected
    nested = {f"lbp_histogram__{name}": value for name, value in short.items()}
    assert names(ImageFeatures([pxl.LbpHistogram()]).set_params(**nested)) == expected


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_get_params_invariance",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_set_params",
        "check_transformers_unfitted",
        "check_valid_tag_types",
    ],
)
def test_scikit_learns_checks_that_need_no_table_of_numbers(check):
    assert getattr(estimator_checks, check)("ImageFeatures", ImageFeatures(STEPS)) is None


def test_clones_and_pickles(textures):
    fitted = ImageFeatures(STEPS, threads=1).fit(textures[0])
    expected = fitted.transform(textures[0])
    assert_same(pickle.loads(pickle.dumps(fitted)).transform(textures[0]), expected)
    assert b"pixlane._" not in pickle.dumps(fitted)
    copy = clone(fitted)
    assert copy.get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        copy.transform(textures[0])
    copy.set_params(lbp_histogram__grid=(1, 1))
    assert copy.fit_transform(textures[0]).shape[1] == 10 + 18
    assert fitted.steps[0].grid == STEPS[0].grid == (2, 1)


def test_an_operator_that_occurs_twice_is_numbered():
    features = ImageFeatures([pxl.Resize(9), pxl.Flip(), pxl.Resize((2, 2))])
    features.set_params(**{"resize-2__size": (3, 1), "flip__direction": "vertical"})
    assert features.fit([noise((5, 5))]).steps_ == (
        pxl.Resize(9),
        pxl.Flip("vertical"),
        pxl.Resize((3, 1)),
    )
    with pytest.raises(ValueError, match=r"no parameter 'resize__size'; it has .*resize-1__size"):
        features.set_params(resize__size=3)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_grid_search_scores_what_each_model_would(textures, n_jobs):
    def model(**parameters):
        features = ImageFeatures([pxl.LbpHistogram(**parameters)])
        return make_pipeline(features, KNeighborsClassifier(1))

    prefix = "imagefeatures__lbp_histogram__"
    grid = {f"{prefix}scales": [[(4, 9)], [(8, 1), (16, 2)]], f"{prefix}grid": [(1, 1), (8, 8)]}
    search = GridSearchCV(model(), grid, cv=3, n_jobs=n_jobs, error_score="raise").fit(*textures)
    scores = [
        cross_val_score(
            model(**{key.removeprefix(prefix): value for key, value in parameters.items()}),
            *textures,
            cv=3,
        ).mean()
        for parameters in search.cv_results_["params"]
    ]
    assert search.cv_results_["mean_test_score"].tolist() == pytest.approx(scores)
    assert min(scores) < max(scores) == 1
    assert search.predict(textures[0]).tolist() == textures[1]


@pytest.mark.filterwarnings("ignore:One or more of the test scores are non-finite")
def test_a_search_goes_on_past_an_invalid_value(textures):
    model = make_pipeline(ImageFeatures(STEPS), KNeighborsClassifier(1))
    grid = {"imagefeatures__lbp_histogram__method": ["var", "uniform"]}
    with pytest.warns(FitFailedWarning, match="var"):
        search = GridSearchCV(model, grid, cv=2).fit(*textures)
    assert search.best_index_ == 1


def test_jobs_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    jobs = max(pxl.get_threads(), 2)
    assert Parallel(jobs)(delayed(_default_threads)() for _ in range(2)) == [1, 1]
    assert _default_threads() == pxl.get_threads()


def test_beside_other_columns_and_features(textures):
    files = textures[0]
    table = pd.DataFrame({"file": files, "age": range(len(files))})
    both = make_union(ImageFeatures(STEPS), ImageFeatures([pxl.Sharpness()]))
    columns = ColumnTransformer([("image", both, "file")], remainder="passthrough")
    features = columns.set_output(transform="pandas").fit_transform(table)
    assert list(features)[-2:] == ["image__imagefeatures-2__sharpness", "remainder__age"]
    assert features.shape == (len(files), 2 * (10 + 18) + 2)


def test_bad_files_raise_or_become_nan(textures):
    files, labels = textures
    expected = ImageFeatures(STEPS).fit_transform(files)
    files[0].write_bytes(b"not a picture")
    files[5].unlink()
    with pytest.raises(pxl.DecodeError, match=files[0].name):
        ImageFeatures(STEPS).fit(files)
    features = ImageFeatures(STEPS, on_error="nan")
    expected[[0, 5]] = np.nan
    assert_same(features.fit_transform(files), expected)
    assert_same(features.transform(files[:1]), expected[:1])
    model = make_pipeline(features, SimpleImputer(), KNeighborsClassifier(1)).fit(files, labels)
    assert model.predict(files[6:]).tolist() == labels[6:]
    with pytest.raises(pxl.InvalidArgument, match=f"no image in X can be read.*{files[0].name}"):
        features.fit(files[:1])


@pytest.mark.parametrize(
    ("mark", "dtype"), [(None, object), (np.nan, object), (None, None), (None, "string")]
)
def test_a_missing_value_is_named_or_becomes_nan(textures, mark, dtype):
    first, second = map(str, textures[0][:2])
    strict = ImageFeatures(STEPS)
    expected = strict.fit_transform([first, first, second, second])
    expected[[0, 2]] = np.nan
    column = pd.Series([mark, first, mark, second], dtype=dtype)
    lenient = ImageFeatures(STEPS, on_error="nan")
    for X in (column, column.to_frame(), column.tolist()):
        assert_same(lenient.fit_transform(X), expected)
    for X in (column[:1], pd.DataFrame({"file": [np.nan]})):
        assert_same(lenient.transform(X), expected[:1])
    for method in (strict.fit, strict.transform):
        with pytest.raises(pxl.InvalidArgument, match="row 1 of X is a missing value"):
            method(column[1:])
    with pytest.raises(pxl.InvalidArgument, match="every value is missing"):
        lenient.fit(column[:1])


@pytest.mark.parametrize("channels", [3, 4])
def test_one_image_is_not_taken_for_many(channels):
    image = noise((8, 9, channels))
    features = ImageFeatures(STEPS).fit([image])
    with pytest.raises(pxl.InvalidArgument, match=r"for one image, write \[image\]; for narrow"):
        features.transform(image)
    assert len(features.transform(list(image))) == len(features.transform(noise((8, 9, 5)))) == 8


def test_sixteen_bits_are_kept_unless_a_decode_says_otherwise(tmp_path):
    file, image = tmp_path / "deep.png", noise((12, 18), np.uint16) // 64
    pxl.write(file, image)
    command("lbp-histogram", file, "-o", tmp_path / "out.npy")
    expected = np.load(tmp_path / "out.npy").reshape(1, -1)
    native = ImageFeatures([pxl.Decode("native"), pxl.LbpHistogram()])
    assert_same(native.fit_transform([file]), expected)
    assert_same(ImageFeatures([pxl.LbpHistogram()]).fit_transform([file]), expected)
    as_bytes = ImageFeatures([pxl.Decode("rgb"), pxl.LbpHistogram()]).fit_transform([file])
    assert not np.array_equal(as_bytes, expected)


@pytest.mark.parametrize(
    ("features", "X", "message"),
    [
        (ImageFeatures(STEPS), "photos", "X is of type str"),
        (ImageFeatures(STEPS), iter(["a.png"]), "X is of type list_iterator"),
        (ImageFeatures(STEPS), [], "X is empty"),
        (ImageFeatures(STEPS), noise((4, 9)), r"an array of images is \(N, H, W\)"),
        (ImageFeatures(STEPS), np.array([["a", "b"]]), "must be one column"),
        (ImageFeatures(STEPS), np.array([b"a"]), "cuts zero bytes"),
        (ImageFeatures(STEPS), [io.BytesIO()], "open file"),
        (ImageFeatures(STEPS, on_error="skip"), ["a.png"], "must be raise or nan"),
        (ImageFeatures(STEPS[0]), ["a.png"], "must be a list of steps"),
        (ImageFeatures([pxl.RandomCrop(2)]), ["a.png"], "random_crop is random"),
        (ImageFeatures([]), [noise((2, 2)), noise((2, 3))], r"source 1 gives .* \(2, 3\)"),
    ],
)
def test_what_is_refused(features, X, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        features.fit_transform(X)


def test_a_missing_package_is_named_with_its_extra():
    result = python("import sys; sys.modules['sklearn'] = None; import pixlane.sklearn")
    assert "pip install 'pixlane[sklearn]'" in result.stderr


def test_the_manual(textures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    page = (ROOT / "docs/scikit-learn.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert names["search"].best_score_ == 1
