"""OME-Zarr's own description of an image, which ome-zarr-models reads and checks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pydantic
import zarr
from ome_zarr_models.v04 import multiscales as v04
from ome_zarr_models.v04.labels import LabelsAttrs
from ome_zarr_models.v05 import multiscales as v05

from ._image import Axis, Image, Version

_MULTISCALES: dict[str, Any] = {"0.4": v04.Multiscale, "0.5": v05.Multiscale}


def reason(error: BaseException) -> str:
    """An error's cause, on one line."""
    if isinstance(error, pydantic.ValidationError):
        first = error.errors()[0]
        return f"invalid {'.'.join(map(str, [error.title.lower(), *first['loc']]))}: {first['msg']}"
    text = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
    return " ".join(" ".join([text, *getattr(error, "__notes__", [])]).split())


def _attributes(group: zarr.Group) -> dict[str, Any]:
    attributes: Any = group.attrs.asdict()
    return dict(attributes.get("ome", attributes))


def read(group: zarr.Group) -> Image:
    """An image's largest level, with the images of labels that are in it."""
    attributes = _attributes(group)
    if not attributes.get("multiscales"):
        raise ValueError("it is a group, but no OME-Zarr image; name one of the images or arrays in it")
    version: Version = "0.4" if group.metadata.zarr_format == 2 else "0.5"
    multiscale = _MULTISCALES[version].model_validate(attributes["multiscales"][0])
    first, rank = multiscale.datasets[0], len(multiscale.axes)
    scale, translation = np.ones(rank), np.zeros(rank)
    for step in (*first.coordinateTransformations, *(multiscale.coordinateTransformations or ())):
        times, shift = (step.scale, 0) if step.type == "scale" else (1, step.translation)
        scale, translation = scale * times, translation * times + shift
    array = group[first.path]
    if not isinstance(array, zarr.Array) or array.ndim != rank:
        raise ValueError(f"its level {first.path} is no array of {rank} axes")
    places = zip(multiscale.axes, scale.tolist(), translation.tolist(), strict=True)
    axes = [Axis(axis.name, axis.type, axis.unit, size, at) for axis, size, at in places]
    labels = {}
    if isinstance(folder := group.get("labels"), zarr.Group):
        for name in LabelsAttrs.model_validate({"labels": [], **_attributes(folder)}).labels:
            labels[name] = read(zarr.open_group(folder.store_path / name, mode="r"))
    # OME-Zarr has no place for a missing value, so it is kept among the notes on how the levels were made.
    nodata = multiscale.metadata.get("nodata") if isinstance(multiscale.metadata, dict) else None
    described = attributes.get("omero"), attributes.get("image-label"), labels
    return Image(
        array, axes, multiscale.name, version, float(nodata) if isinstance(nodata, str) else nodata, *described
    )


def multiscales(
    name: str, levels: Sequence[Sequence[Axis]], nodata: float | None, version: Version
) -> list[dict[str, Any]]:
    """The description of levels that have these axes."""
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {"type": "scale", "scale": [axis.scale for axis in axes]},
                {"type": "translation", "translation": [axis.translation for axis in axes]},
            ],
        }
        for level, axes in enumerate(levels)
    ]
    axes = [{"name": axis.name, "type": axis.kind, "unit": axis.unit} for axis in levels[0]]
    multiscale: dict[str, Any] = {"name": name, "axes": axes, "datasets": datasets} | (
        {"version": version} if version == "0.4" else {}
    )
    if nodata is not None:
        multiscale["metadata"] = {"nodata": np.asarray(nodata).item() if np.isfinite(nodata) else str(float(nodata))}
    return [_MULTISCALES[version].model_validate(multiscale).model_dump(mode="json", exclude_none=True)]


def write(group: zarr.Group, attributes: Mapping[str, Any], version: Version) -> None:
    group.attrs.update(attributes if version == "0.4" else {"ome": {"version": version, **attributes}})
