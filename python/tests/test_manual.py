"""The manual's Python runs as it stands, on the files that it names. PyTorch's tests run the blocks that import it."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import zarr
from helpers import noise, python_blocks
from numpy.testing import assert_allclose, assert_array_equal
from ome_zarr_models import open_ome_zarr
from scipy import ndimage
from skimage.morphology import disk

HEIGHTS = np.where(noise((30, 40), seed=1) < 10, -32768, noise((30, 40), "i2", high=30_000)).astype("i2")
PLACE = rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)
PRICES = pd.Series(noise(200, "f8"), pd.date_range("2024-01-01", periods=200, name="day"), name="close").where(
    lambda it: it > 30
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metadata = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 0.25}
    tifffile.imwrite("cells.ome.tif", noise((2, 5, 32, 32), "u2"), metadata=metadata)
    tifffile.imwrite("nuclei.tif", noise((5, 32, 32), "u2", high=2) * 9)
    profile = {"count": 1, "height": 30, "width": 40, "dtype": "int16", "crs": "EPSG:32633", "nodata": -32768}
    with rasterio.open("heights.tif", "w", transform=PLACE, **profile) as file:
        file.write(HEIGHTS, 1)
        file.scales, file.offsets = [0.1], [200]
    PRICES.to_csv("prices.csv")


def run_recipe(file):
    (block,) = [block for block in python_blocks("docs/python.md") if file in block]
    assert block.count("\n") < 15
    exec(block, {})  # noqa: S102


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_code_runs(page):
    blocks = [block for block in python_blocks(page) if "import torch" not in block]
    assert blocks
    for block in blocks:
        exec(block, {})  # noqa: S102


def test_an_ome_tiff_becomes_an_ome_zarr_with_names_and_labels():
    run_recipe("cells.ome.tif")
    group = zarr.open_group("cells.ome.zarr", mode="r")
    image = open_ome_zarr(group)
    assert [channel["label"] for channel in image.ome_attributes.omero["channels"]] == ["DAPI", "GFP"]
    assert image.datasets[0][4].coordinateTransformations[0].scale == [1, 1, 16, 4]
    assert set(np.unique(group["labels/nuclei/2"][:])) == {0, 9}


@pytest.mark.parametrize(("band", "statistic"), [(1, np.nanmean), (2, np.nanstd)])
def test_focal_statistics_become_a_cloud_optimized_geotiff(band, statistic):
    run_recipe("heights.tif")
    metres = np.where(HEIGHTS == -32768, np.nan, HEIGHTS * 0.1 + 200)
    expected = np.where(np.isnan(metres), np.nan, ndimage.generic_filter(metres, statistic, footprint=disk(3)))
    with rasterio.open("focal.tif") as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.transform, file.crs, file.scales, file.offsets) == (PLACE, "EPSG:32633", (1, 1), (0, 0))
        assert_array_equal(file.read_masks(band) == 0, np.isnan(metres))
        assert_allclose(file.read(band), expected, rtol=1e-5)


def test_a_rolling_median_is_pandas():
    run_recipe("prices.csv")
    medians = pd.read_csv("medians.csv", index_col="day", parse_dates=True)["close"]
    assert 0 < medians.isna().sum() < 200
    pd.testing.assert_series_equal(medians, PRICES.rolling(30, min_periods=20).median(), check_freq=False)
