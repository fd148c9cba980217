"""xarray's and pandas' data, beside their own `coarsen` and `rolling`."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray
import xarray as xr
from helpers import Counted, noise
from numpy.testing import assert_allclose, assert_array_equal
from xarray.testing import assert_identical

import wgpu_pooling as wp


def climate():
    values = noise((6, 8, 9), "f8")
    values[values < 15] = np.nan
    values[0, :2, :3] = np.nan
    coords = {
        "time": pd.date_range("2020-01-01", periods=6),
        "lat": ("lat", np.linspace(60, 25, 8), {"units": "degrees_north"}),
        "lon": np.arange(9),
        "height": 2.0,
        "area": (("lat", "lon"), np.add.outer(np.arange(8.0), np.arange(9))),
    }
    return xr.DataArray(values, coords, ("time", "lat", "lon"), "tas", {"units": "K"})


def assert_same(ours, theirs):
    xr.testing.assert_allclose(ours, theirs)
    assert_identical(ours.isnull(), theirs.isnull().assign_coords(ours.coords))
    assert ours.attrs == theirs.attrs


@pytest.mark.parametrize("window", [{"lat": 2, "lon": 3}, {"lon": 2, "lat": 3}, {"time": 2}, {"time": 3, "lon": 4}])
@pytest.mark.parametrize(("reduce", "method"), [("mean", "mean"), ("max", "max"), ({"quantile": 0.5}, "median")])
@pytest.mark.filterwarnings("ignore:All-NaN")
def test_pooling_is_coarsening(window, reduce, method):
    ours = wp.pool(climate(), reduce, window)
    assert_same(ours, getattr(climate().coarsen(window, boundary="trim"), method)(keep_attrs=True))
    assert (ours.name, ours.lat.attrs) == ("tas", {"units": "degrees_north"})
    assert_identical(wp.pool(climate(), reduce, list(window.values()), axes=list(window)), ours)


@pytest.mark.parametrize("window", [{"lat": 3, "lon": 5}, {"lon": 4}, {"time": 2, "lat": 3}])
def test_a_window_that_moves_by_one_is_rolling_and_keeps_the_coordinates(window):
    data = climate()
    centred = wp.pool(data, "avg", window, stride=1, padding="same_lower", min_count=2)
    assert_same(centred, data.rolling(window, center=True, min_periods=2).mean())
    trailing = wp.pool(data, "std", window, stride=1, padding={dim: (size - 1, 0) for dim, size in window.items()})
    assert_allclose(trailing, data.rolling(window, min_periods=1).std(), atol=1e-6)
    for reduce in ["median", "open", "gradient"]:
        filtered = wp.filter(data, reduce, window)
        assert_identical(filtered.coords.to_dataset(), data.coords.to_dataset())
        axes = data.get_axis_num(list(window))
        assert_array_equal(filtered, wp.filter(data.values, reduce, list(window.values()), axes=axes, nan="ignore"))


def test_the_default_axes_are_the_spatial_ones_and_nans_can_propagate():
    data = climate()
    assert_identical(wp.pool(data, "avg", 2), wp.pool(data, "avg", 2, axes=(-2, -1)))
    assert_identical(wp.pool(data, "avg", 2, layout="channels_first"), wp.pool(data, "avg", 2, axes="lon"))
    assert_array_equal(wp.pool(data, "avg", 2, nan="propagate"), wp.pool(data.values, "avg", 2, axes=(1, 2)))
    assert wp.pool(data, "avg", {"area": {"lon": 2}}).lon.values.tolist() == [1.75, 6.25]


@pytest.mark.parametrize("attrs", [{"_FillValue": 0}, {"missing_value": 0}, {"_FillValue": 0, "missing_value": 7}])
def test_a_fill_value_is_left_out(attrs):
    other = attrs.get("missing_value", 0)
    data = xr.DataArray(np.uint16([[15162, other, 0, 0], [15162, 15162, other, 0]]), dims=("y", "x"), attrs=attrs)
    pooled = wp.pool(data, "avg", 2)
    assert pooled.values.tolist() == [[15162, 0]] and pooled.attrs == dict.fromkeys(attrs, 0)
    total = wp.pool(data, "sum", 2)
    assert all(value.dtype == total.dtype == np.uint32 for value in total.attrs.values())
    assert wp.peaks(data, {"x": 3}, minima=True).tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize("scale", [0.5, -0.5])
@pytest.mark.parametrize("reduce", ["max", "sum", "var", "std"])
def test_packed_values_give_what_their_unpacked_ones_do(reduce, scale):
    attrs = {"scale_factor": scale, "add_offset": 100.0, "_FillValue": 3}
    packed = xr.DataArray(noise((8, 8), "i2", high=9), dims=("y", "x"), attrs=attrs).to_dataset(name="a")
    expected = getattr(xr.decode_cf(packed).coarsen(y=4, x=4), reduce)()
    pooled = wp.pool(packed, reduce, 4)
    assert_allclose(xr.decode_cf(pooled).a, expected.a, rtol=1e-6)
    assert (pooled.a.dtype == np.int16) == (reduce == "max" and scale > 0)


def test_a_datasets_variables_are_pooled_along_the_axes_that_they_have():
    data = climate()
    dataset = xr.Dataset(
        {
            "tas": data,
            "zonal": data.max("lon"),
            "turned": data.T,
            "series": data[:, 0, 0].drop_vars(["lat", "lon", "area"]),
        },
        attrs={"title": "t"},
    )
    assert_same(wp.pool(dataset, "avg", {"lat": 2, "lon": 3}), dataset.coarsen(lat=2, lon=3).mean(keep_attrs=True))
    steps = [{"reduce": "max", "window": {"lon": 3}}, {"reduce": "min", "window": {"time": 2}}]
    assert_same(wp.chain(dataset, steps), dataset.coarsen(lon=3).max().coarsen(time=2).min())
    for level, size in zip(wp.pyramid(dataset, 2, "max", factor={"lat": 2}), [2, 4], strict=True):
        assert_same(level, dataset.coarsen(lat=size).max())


def test_bounds_span_their_cells_and_other_labels_are_moved_with_care():
    edges = np.float64([0, 1, 3, 6, 10])
    dataset = xr.Dataset(
        {"a": ("x", np.ones(4)), "x_bnds": (("x", "ends"), np.stack([edges[:-1], edges[1:]], 1))},
        {
            "x": ("x", np.uint8([9, 6, 3, 0]), {"bounds": "x_bnds"}),
            "name": ("x", list("abcd")),
            "longitude": ("x", [178.0, -179, -176, -173], {"units": "degrees_east"}),
            "second": ("x", np.arange(4).astype("M8[s]")),
            "day": ("x", xr.date_range("2001-02-27", periods=4, calendar="360_day", use_cftime=True).values),
        },
    )
    pooled = wp.pool(dataset, "avg", 2)
    assert pooled.x_bnds.values.tolist() == [[0, 3], [3, 10]]
    assert pooled.x.values.tolist() == [7.5, 1.5] and pooled.name.values.tolist() == ["a", "c"]
    assert pooled.longitude.values.tolist() == [179.5, -174.5]
    assert_array_equal(pooled.second, np.array([500, 2500], "M8[ms]"))
    assert [str(day) for day in pooled.day.values] == ["2001-02-27 12:00:00", "2001-02-29 12:00:00"]


def test_dask_data_stays_lazy():
    source = Counted(climate().values)
    lazy = climate().copy(data=source.lazy((2, 3, 4)))
    source.reads[:] = 0
    weights = np.cos(np.deg2rad(lazy.lat))
    results = [wp.filter(lazy, "tophat", 3), wp.pool(lazy, "avg", 2, weights=weights), *wp.pyramid(lazy, 2)]
    assert all(result.chunks for result in results) and not source.reads.any()
    assert_identical(results[0].compute(), wp.filter(climate(), "tophat", 3))
    corner = climate()[:, 2:4, :2]
    assert_allclose(results[1][:, 1, 0], corner.weighted(weights[2:4]).mean(["lat", "lon"]), rtol=1e-6)


def test_indices_have_the_coordinates_too():
    values, indices = wp.pool(climate().fillna(0), "max", "global", axes="time", indices="plane")
    assert_array_equal(indices[0], climate().fillna(0).argmax("time"))
    assert_identical(indices.time, values.time)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: wp.pool(data, "avg", {"latitude": 2}), "'latitude' isn't one of"),
        (lambda data: wp.pool(data, "avg", {"lat": 2}, stride={"lon": 1}), "invalid stride: it names"),
        (lambda data: wp.pool(data, "avg", 2, weights=data.lat[::-1]), "cannot align"),
        (lambda data: wp.pool(data.stack(place=["lat", "lon"]), "avg", {"place": 2}), "unstack it first"),
        (lambda data: wp.backward(np.ones((6, 4, 4)), data, "avg", 2), "takes no labels"),
        (lambda data: wp.pool(data[:, 0, 0].to_series(), "avg", 2, weights=pd.Series(np.ones(6))), "align them"),
        (lambda data: wp.pool(data, "avg", 2, out=np.empty((6, 4, 4))), "invalid out"),
        (lambda data: wp.pool(xr.Dataset({"a": data, "b": data.astype(str)}), "avg", 2), "variable 'b'"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(climate())


@pytest.mark.filterwarnings("ignore:Transform that is non-rectilinear")
@pytest.mark.parametrize("shear", [0, 2])
@pytest.mark.parametrize("masked", [False, True])
def test_a_rasters_transform_stays_true(tmp_path, shear, masked):
    transform = rasterio.Affine(10, shear, 500_000, shear, -10, 4_000_000)
    profile = {"count": 1, "height": 9, "width": 14, "dtype": "int16", "crs": "EPSG:32633", "nodata": -9}
    with rasterio.open(tmp_path / "in.tif", "w", transform=transform, **profile) as file:
        file.write(np.where(np.arange(14) < 5, -9, np.full((1, 9, 14), 30_000)).astype("i2"))
    raster = rioxarray.open_rasterio(tmp_path / "in.tif", masked=masked)
    for pooled, change in [
        (wp.pool(raster, "sum", {"x": 4, "y": 3}, rounding="ceil"), rasterio.Affine.scale(4, 3)),
        (wp.pool(raster, "max", 3, stride=2), rasterio.Affine(2, 0, 0.5, 0, 2, 0.5)),
        (wp.pyramid(raster, 2)[1], rasterio.Affine.scale(4)),
    ]:
        pooled.rio.to_raster(tmp_path / "out.tif")
        with rasterio.open(tmp_path / "out.tif") as file:
            assert file.transform.almost_equals(transform * change) and file.crs == "EPSG:32633"
            written = file.read(masked=True)
        assert written.mask[0, 0, 0] and written.max() == pooled.max()
        assert shear or pooled.rio.transform(recalc=True).almost_equals(transform * change)
    assert raster.rio.transform() == transform


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_series_keeps_its_index(zone):
    index = pd.date_range("2020-01-01", periods=40, freq="s", tz=zone, unit="s", name="when")
    series = pd.Series(noise(40, "f8"), index, name="level").where(lambda it: it > 20)
    rolled = wp.pool(series, {"quantile": 0.5}, 6, stride=1, padding=[(5, 0)], min_count=4)
    pd.testing.assert_series_equal(rolled, series.rolling(6, min_periods=4).median())
    halved = wp.pool(series, "max", 2)
    assert halved.index.name == "when" and (halved.index == index[::2] + pd.Timedelta("500ms")).all()
    frame = series.to_frame().assign(other=1.0)
    pd.testing.assert_frame_equal(
        wp.pool(frame, "avg", 3, axes=0, stride=1, padding="same"), frame.rolling(3, 1, True).mean()
    )
    assert wp.pyramid(series.reset_index(drop=True), 2)[1].index[:2].tolist() == [1.5, 5.5]


def test_bounds_may_run_against_their_axis_or_be_corners():
    rows, columns = np.mgrid[:2, :4]
    corners = columns[..., None] + 0.125 * rows[..., None] + np.float64([0, 1, 1.125, 0.125])
    dataset = xr.Dataset(
        {
            "a": (("y", "x"), np.ones((2, 4))),
            "y_bnds": (("y", "ends"), [[3, 4], [2, 3]]),
            "corners": (("y", "x", "four"), corners),
        },
        {"y": ("y", [3.5, 2.5], {"bounds": "y_bnds"}), "east": (("y", "x"), corners.mean(-1), {"bounds": "corners"})},
    )
    pooled = wp.pool(dataset, "avg", 2, axes=("y", "x"))
    assert pooled.y_bnds.values.tolist() == [[2, 4]]
    assert pooled.corners.values.tolist() == [[[0, 2, 2.25, 0.25], [2, 4, 4.25, 2.25]]]


@pytest.mark.parametrize(
    ("name", "attrs"), [("lon", {}), ("a", {"units": "degree_E"}), ("a", {"standard_name": "longitude"})]
)
def test_longitudes_cross_the_date_line_and_times_keep_their_zone(name, attrs):
    times = pd.date_range("2020-01-01", periods=2, tz="Asia/Tokyo")
    pooled = wp.pool(xr.DataArray([1.0, 2], {name: ("x", [179.0, -179], attrs), "x": times}, "x"), "avg", 2)
    assert pooled[name].item() == 180 and pooled.indexes["x"][0] == pd.Timestamp("2020-01-01 12:00", tz="Asia/Tokyo")


def test_a_fill_value_stays_missing_beside_nodata_and_untrue_attributes_go():
    data = xr.DataArray(np.int16([-9, 1, 0, 3]), dims="x", attrs={"_FillValue": -9, "valid_min": 1, "res": 10})
    pooled = wp.pool(data, "avg", 2, nodata=0)
    assert (pooled.values.tolist(), pooled.attrs) == ([1, 3], {"_FillValue": 0, "valid_min": 1})
    assert list(wp.filter(data, "std", 3).attrs) == ["_FillValue", "res"]


def test_a_frames_columns_keep_their_types():
    frame = pd.DataFrame({"big": [2**60 + 1, 0], "flag": [False, True], "gaps": pd.array([None, 2.5], "Float64")})
    pooled = wp.pool(frame, "max", 2, axes=0, weights=pd.Series([1, 1]))
    assert pooled.to_dict("list") == {"big": [2**60 + 1], "flag": [True], "gaps": [2.5]}
