//! The files that GDAL reads beside a picture. They aren't read here, so a picture that needs one is refused.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::files::extension;

/// The elements of an `.aux.xml` that say what the samples mean, and those that place them.
const MEANINGS: [(&str, &str); 4] =
    [("NoDataValue", "nodata"), ("Scale", "scale"), ("Offset", "offset"), ("ColorTable", "palette")];
const PLACES: [&str; 3] = ["GeoTransform", "SRS", "GCPList"];

/// Refuses a picture whose samples mean what a side file says. Gives any that only places it.
pub fn check(path: &Path, has_place: bool) -> Result<Option<PathBuf>> {
    let found = |base: &Path, ending: &str| {
        let named = |ending: String| {
            PathBuf::from([base.as_os_str(), ending.as_ref()].join("".as_ref() as &std::ffi::OsStr))
        };
        [ending.into(), ending.to_uppercase()].map(named).into_iter().find(|side| side.is_file())
    };
    if let Some(side) = found(path, ".msk") {
        return Err(refusal(&side, "mask"));
    }
    if let Some(side) = found(path, ".aux.xml") {
        let text = String::from_utf8_lossy(&std::fs::read(&side)?).into_owned();
        // GDAL ignores one that is damaged.
        let document = roxmltree::Document::parse(&text).ok();
        let has =
            |name: &str| document.iter().flat_map(|it| it.descendants()).any(|node| node.has_tag_name(name));
        if let Some((_, what)) = MEANINGS.iter().find(|(name, _)| has(name)) {
            return Err(refusal(&side, what));
        }
        if PLACES.into_iter().any(has) {
            return Ok(Some(side));
        }
    }
    // A world file is named for the picture's own ending, as .tfw and .tifw are for .tif.
    let (stem, ending) = (path.with_extension(""), extension(path));
    let short: String = ending.chars().take(1).chain(ending.chars().last()).collect();
    let worlds = [format!(".{short}w"), format!(".{ending}w"), ".wld".into(), ".tab".into()];
    let endings = worlds.into_iter().filter(|_| !has_place).chain([".rpb".into(), "_rpc.txt".into()]);
    Ok(endings.into_iter().find_map(|ending| found(&stem, &ending)))
}

pub fn refusal(side: &Path, what: &str) -> anyhow::Error {
    anyhow!(
        "the input's {what} is in {}, which isn't read; fold that in with `gdal_translate --config GDAL_TIFF_INTERNAL_MASK YES INPUT whole.tif`, and pool whole.tif",
        side.display()
    )
}
