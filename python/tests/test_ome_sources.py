"""What a microscopist's files say of their images, kept in the OME-Zarr that is written."""

import os
import signal
import subprocess
import sys
from functools import partial

import dask.array as da
import distributed
import ngff_zarr
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from helpers import noise
from numpy.testing import assert_array_equal
from ome_zarr_models import open_ome_zarr

import wgpu_pooling as wp
from wgpu_pooling._command import main
from wgpu_pooling.ome_zarr import write_pyramid

CELLS, NUCLEI = noise((4, 2, 20, 24), "u2", high=4000), noise((4, 20, 24), "u4", high=3) * 7
SIZES = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    channels = {"Name": ["DAPI", "GFP"], "Color": [0x0000FFFF, 0x00FF00FF]}
    metadata = {"axes": "ZCYX", "Name": "cells", "Channel": channels, **SIZES}
    tifffile.imwrite("cells.ome.tif", CELLS, metadata=metadata, compression="lzw", tile=(16, 16))
    tifffile.imwrite("nuclei.tif", NUCLEI, photometric="minisblack")


def attributes(path):
    own = zarr.open_group(path, mode="r").attrs.asdict()
    return own.get("ome", own)


def read(path):
    return ngff_zarr.from_ngff_zarr(path).images


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_an_ome_tiff_keeps_its_names_and_sizes_and_an_ome_zarr_its_version_and_labels(version):
    main(["cells.ome.tif", "a.zarr", "--levels", "1", "--labels", "nuclei=nuclei.tif", "--ome-version", version])
    first = attributes("a.zarr")
    assert [(it["label"], it["color"]) for it in first["omero"]["channels"]] == [("DAPI", "0000FF"), ("GFP", "00FF00")]
    window = {"min": 0, "max": 65535, "start": CELLS[:, 1].min(), "end": CELLS[:, 1].max()}
    assert first["omero"]["channels"][1]["window"] == window

    main(["a.zarr", "b.zarr", "--levels", "2", "--factor", "1x2x2", "--quiet"])
    model = open_ome_zarr(zarr.open_group("b.zarr", mode="r"))
    assert model.ome_zarr_version == version and model.labels.ome_attributes.labels == ["nuclei"]
    assert attributes("b.zarr")["omero"] == first["omero"]
    assert attributes("b.zarr")["multiscales"][0]["name"] == "cells"
    image, labels = read("b.zarr")[2], read("b.zarr/labels/nuclei")[2]
    assert_array_equal(image.data, wp.pool(CELLS.swapaxes(0, 1), "avg", 4, axes=(2, 3)), strict=True)
    assert_array_equal(labels.data, wp.pool(NUCLEI, "mode", 4, axes=(1, 2))[None], strict=True)
    assert image.scale == labels.scale == {"c": 1, "z": 2, "y": 2, "x": 2000}
    assert image.translation == labels.translation
    assert [image.axes_units[name] for name in "zyx"] == ["micrometer", "micrometer", "nanometer"]
    assert attributes("b.zarr/labels/nuclei")["image-label"]["source"] == {"image": "../../"}


def test_labels_follow_an_image_that_is_given_another_scale():
    write_pyramid("cells.ome.tif", "a.zarr", 1, labels={"nuclei": NUCLEI > 0}, progress=False)
    channels = ["DNA", {"color": "FF0000"}]
    write_pyramid("a.zarr", "b.zarr", 1, scale=(1, 3, 3, 3), units=(None, "um", "µm", "microns"), channels=channels)
    image, labels = read("b.zarr")[1], read("b.zarr/labels/nuclei")[1]
    assert (image.scale, image.translation, image.axes_units) == (labels.scale, labels.translation, labels.axes_units)
    assert {image.axes_units[name] for name in "zyx"} == {"micrometer"}
    shown = attributes("b.zarr")["omero"]["channels"]
    assert [(it["label"], it["color"]) for it in shown] == [("DNA", "0000FF"), ("GFP", "FF0000")]


def test_a_tiff_is_read_by_the_workers():
    with distributed.Client(n_workers=1, threads_per_worker=2, dashboard_address=None):
        write_pyramid("cells.ome.tif", "a.zarr", 1, progress=False)
    assert_array_equal(read("a.zarr")[0].data, CELLS.swapaxes(0, 1))


def test_the_axes_may_come_in_any_order():
    rgb = noise((6, 8, 3), "u1")
    tifffile.imwrite("rgb.ome.tif", rgb)
    write_pyramid("rgb.ome.tif", "a.zarr", 1, factor=(3, 2))
    write_pyramid(rgb.swapaxes(0, 1), "b.zarr", 1, factor=(2, 3), dimensions="xyc", labels={"a": rgb[..., 0].T})
    write_pyramid(xr.DataArray(rgb, dims=list("yxc")), "c.zarr", 1, factor={"x": 2, "y": 3})
    for path in ["a.zarr", "b.zarr", "c.zarr"]:
        assert list(read(path)[1].dims) == list("cyx")
        assert_array_equal(read(path)[1].data, wp.pool(rgb.transpose(2, 0, 1), "avg", (3, 2), axes=(1, 2)))
    assert [it["color"] for it in attributes("a.zarr")["omero"]["channels"]] == ["FF0000", "00FF00", "0000FF"]
    assert_array_equal(read("b.zarr/labels/a")[0].data[0], rgb[..., 0])


def test_one_of_several_images_must_be_chosen():
    with tifffile.TiffWriter("two.ome.tif") as file:
        for plane in CELLS[0]:
            file.write(plane)
    with pytest.raises(ValueError, match="two.ome.tif: it has 2 images"):
        write_pyramid("two.ome.tif", "a.zarr", 1)
    assert_array_equal(write_pyramid("two.ome.tif", "a.zarr", 1, series=1)["0"], CELLS[0, 1])


def damage(path, keeps):
    with open(path, "r+b") as file:
        file.truncate(keeps)


def broken_chunk():
    zarr.create_array("in.zarr", data=CELLS[0, 0])
    damage("in.zarr/c/0/0", 20)


def described(**changes):
    write_pyramid(CELLS[0, 0], "in.zarr", 1, version="0.4", progress=False)
    zarr.open_group("in.zarr").attrs["multiscales"] = [attributes("in.zarr")["multiscales"][0] | changes]


@pytest.mark.parametrize(
    ("prepare", "flags", "message"),
    [
        (lambda: damage("cells.ome.tif", 3000), "cells.ome.tif", ""),
        (lambda: damage("nuclei.tif", 0), "cells.ome.tif --labels a=nuclei.tif", "nuclei.tif"),
        (lambda: np.save("a.npy", NUCLEI[:, 1:]), "cells.ome.tif --labels a=a.npy", "doesn't fit the image's"),
        (lambda: np.save("a.npy", NUCLEI / 2), "cells.ome.tif --labels a=a.npy", "must be integers"),
        (lambda: np.save("a.npy", NUCLEI) or damage("a.npy", 0), "a.npy", ""),
        (lambda: os.rename("nuclei.tif", "a.png"), "a.png", "no TIFF"),
        (broken_chunk, "in.zarr", ""),
        (lambda: described(axes=["y", "x"]), "in.zarr", "invalid multiscale.axes"),
        (lambda: described(datasets=[]), "in.zarr", "invalid multiscale.datasets"),
        (lambda: described(axes=[{"name": it, "type": "space", "unit": "s"} for it in "yx"]), "in.zarr", "no unit of"),
        (None, "cells.ome.tif --labels ../a=nuclei.tif", "can't be a folder's name"),
        (None, "cells.ome.tif --channels DAPI", "a name for each of the image's 2"),
        (None, "cells.ome.tif --units microm,,um,um", "'microm' of the axis z is no unit of space"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_file(prepare, flags, message, capsys):
    if prepare:
        prepare()
    source, *rest = flags.split()
    with pytest.raises(SystemExit) as raised:
        main([source, "out.zarr", "--levels", "1", "--quiet", *rest])
    line = raised.value.code
    assert source in line and message in line and "\n" not in line
    assert not capsys.readouterr().err and not os.path.exists("out.zarr")


def test_ctrl_c_gets_one_line_and_leaves_nothing(monkeypatch, capsys, request):
    def interrupted(block):
        os.kill(os.getpid(), signal.SIGINT)
        return block

    source = da.ones((8, 8), chunks=8).map_blocks(interrupted, meta=np.empty((0, 0)))
    monkeypatch.setattr(np, "load", lambda *_, **__: source)
    # A shell's background job starts with the signal ignored.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    with pytest.raises(SystemExit) as raised:
        main(["in.npy", "out.zarr", "--levels", "1", "--quiet"])
    assert (raised.value.code, capsys.readouterr().err) == (130, "interrupted: out.zarr was not written\n")
    assert not os.path.exists("out.zarr")


def test_dasks_expression_arrays_are_written():
    code = """if True:
        import dask.array as da, numpy as np
        from wgpu_pooling.ome_zarr import write_pyramid
        assert da.array_expr_enabled()
        source = da.from_array(np.load("cells.npy"), chunks=7)
        write_pyramid(source, "a.zarr", 2, dimensions="zcyx", channels=["a", "b"], labels={"a": source[:, 0]})"""
    np.save("cells.npy", CELLS)
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}, check=True)
    assert_array_equal(read("a.zarr")[2].data, wp.pool(CELLS.swapaxes(0, 1), "avg", 4, axes=(1, 2, 3)))


def test_a_data_arrays_names_packing_and_gaps_are_followed():
    values = np.full((2, 3, 4, 4), 100, "i2")
    values[..., 0, 0] = -1
    data = xr.DataArray(values, dims=("channel", "time", "y", "x"), attrs={"scale_factor": 0.5, "_FillValue": -1})
    level = write_pyramid(data, "a.zarr", 1)["1"]
    assert level.metadata.dimension_names == tuple("tcyx")
    assert_array_equal(level, np.full((3, 2, 2, 2), 50))
    with pytest.raises(ValueError, match="say which of tczyx"):
        write_pyramid(xr.DataArray(values, dims=("time", "depth", "lat", "lon")), "b.zarr", 1)


@pytest.mark.parametrize("nodata", [-9999, np.nan])
def test_an_image_that_was_written_with_nodata_keeps_it(nodata):
    write_pyramid(np.float32([[nodata, 1], [1, 1]]), "a.zarr", 1, nodata=nodata)
    assert write_pyramid("a.zarr", "b.zarr", 1)["1"][0, 0] == 1


def test_labels_whose_slices_are_called_channels_still_fit():
    tifffile.imwrite("imagej.tif", NUCLEI.astype("u2"), imagej=True)
    group = write_pyramid("cells.ome.tif", "a.zarr", 1, labels={"a": "imagej.tif"})
    assert_array_equal(group["labels/a/0"], NUCLEI[None])
    with pytest.raises(ValueError, match="a window is a dict"):
        write_pyramid("cells.ome.tif", "b.zarr", 1, channels=[{"window": (0, 9)}, "b"])
