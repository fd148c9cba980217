"""Pyramids that are written as OME-Zarr, and read back by ngff-zarr, which is another implementation."""

import distributed
import ngff_zarr
import numpy as np
import pytest
import zarr
from helpers import Counted, noise
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_pooling as wp
from wgpu_pooling._command import main
from wgpu_pooling.ome_zarr import write_pyramid


def read(path):
    return ngff_zarr.from_ngff_zarr(str(path)).images


@pytest.mark.parametrize("chunks", [(1, 8, 16, 16), (2, 5, 7, 11), (1, 1, 37, 50)])
def test_every_level_is_written_from_one_reading(tmp_path, capsys, chunks):
    source = Counted(noise((2, 19, 37, 50), "u2"))
    write_pyramid(source.lazy(chunks), tmp_path / "out.zarr", 3, "max", factor=(1, 2, 2))
    assert (source.reads == 1).all()
    assert "100%" in capsys.readouterr().err
    levels = [source.array, *wp.pyramid(source.array, 3, "max", factor=(1, 2, 2), axes=(1, 2, 3))]
    for image, expected in zip(read(tmp_path / "out.zarr"), levels, strict=True):
        assert list(image.dims) == list("czyx")
        assert_array_equal(image.data, expected, strict=True)


def test_each_level_puts_its_elements_where_their_windows_were(tmp_path):
    # Each element holds its own position, so a mean holds the position of its window's centre.
    y, x = np.mgrid[:4, :32]
    positions = np.stack([10 + 2 * y, -3 + 0.25 * x])
    placing = {"scale": (1, 2, 0.25), "translation": (0, 10, -3), "units": (None, "micrometer", "micrometer")}
    write_pyramid(positions, tmp_path / "out.zarr", 4, dimensions="cyx", progress=False, **placing)
    for image in read(tmp_path / "out.zarr"):
        data = image.data.compute()
        for name, line in [("y", data[0, :, 0]), ("x", data[1, 0])]:
            assert_allclose(line, image.translation[name] + image.scale[name] * np.arange(len(line)))
            assert image.axes_units[name] == "micrometer"


def test_the_default_names_never_average_what_may_be_colours(tmp_path):
    with pytest.raises(ValueError, match="may be colours"):
        write_pyramid(noise((8, 8, 3), "u1"), tmp_path / "out.zarr", 1, progress=False)
    assert not (tmp_path / "out.zarr").exists()


def test_the_command_keeps_an_images_scale_and_runs_on_a_cluster(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    labels = noise((20, 30, 40), "u4", high=3)
    np.save("labels.npy", labels)
    main(["labels.npy", "first.zarr", "--levels", "1", "--scale", "4,1,1", "--translation", "8,0,0", "--quiet"])
    assert capsys.readouterr().err == ""
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        flags = ["first.zarr", "second.zarr", "--levels", "2", "--reduce", "mode", "--factor", "1x2x2", "--scheduler"]
        main([*flags, cluster.scheduler_address])
    assert "100%" in capsys.readouterr().err
    last = read("second.zarr")[2]
    assert (last.scale, last.translation) == ({"z": 4, "y": 4, "x": 4}, {"z": 8, "y": 1.5, "x": 1.5})
    assert_array_equal(last.data, wp.pool(labels, "mode", (1, 4, 4), rounding="ceil"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("missing.zarr out.zarr", "missing.zarr"),
        ("group.zarr out.zarr", "no OME-Zarr image"),
        ("in.zarr in.zarr", "in.zarr"),
        ("in.zarr notes", "notes"),
        ("in.zarr out.zarr --dimensions xx", "different letters of tczyx"),
        ("in.zarr out.zarr --scale 1", "a value for each of the axes yx"),
        ("in.zarr out.zarr --reduce mode", "mode is for integers"),
    ],
)
def test_the_command_names_a_mistake_and_changes_nothing(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    zarr.create_array("in.zarr", data=noise((8, 8)))
    zarr.create_group("group.zarr")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/mine.txt").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match=message):
        main([*flags.split(), "--levels", "2"])
    assert sorted(tmp_path.rglob("*")) == before


def test_labels_are_never_averaged_and_stay_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    group, colors = zarr.create_group("labels.zarr", zarr_format=2), [{"label-value": 2, "rgba": [9, 0, 0, 255]}]
    array = group.create_array("0", data=np.tile(np.uint32([[2, 8, 8, 8]]), (4, 1)))
    dataset = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1]}]}
    image = {"version": "0.4", "axes": [{"name": name, "type": "space"} for name in "yx"], "datasets": [dataset]}
    group.attrs.update({"multiscales": [image], "image-label": {"version": "0.4", "colors": colors}})
    for source, destination in [("labels.zarr", "a.zarr"), ("labels.zarr/0", "b.zarr"), ("a.zarr", "c.zarr")]:
        main([source, destination, "--levels", "1", "--quiet"])
        assert_array_equal(read(destination)[1].data, [[2, 8]] * 2)
        attributes = zarr.open_group(destination).attrs.asdict()
        assert attributes.get("ome", attributes)["image-label"]["colors"] == colors
    assert_array_equal(wp.pyramid(array, 1)[0], [[2, 8]] * 2)
    with pytest.raises(SystemExit, match="avg would make up labels"):
        main(["labels.zarr", "d.zarr", "--levels", "1", "--reduce", "avg"])


def test_channels_that_an_array_names_are_kept_apart(tmp_path):
    channels = np.zeros((2, 8, 8), "u1") + np.uint8([200, 0])[:, None, None]
    zarr.create_array(tmp_path / "in.zarr", data=channels, dimension_names=list("cyx"))
    main([str(tmp_path / "in.zarr"), str(tmp_path / "out.zarr"), "--levels", "1", "--quiet"])
    assert_array_equal(read(tmp_path / "out.zarr")[1].data, channels[:, :4, :4])


def test_a_mask_becomes_nodata(tmp_path):
    masked = np.ma.masked_greater(np.uint8([[2, 99, 99, 99]] * 2), 9)
    with pytest.raises(ValueError, match="invalid nodata"):
        write_pyramid(masked, tmp_path / "out.zarr", 1, progress=False)
    write_pyramid(masked, tmp_path / "out.zarr", 1, nodata=0, progress=False)
    assert_array_equal(read(tmp_path / "out.zarr")[1].data, [[2, 0]])
