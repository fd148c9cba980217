//! What GDAL records of a raster and its bands: their scales, offsets, units and names, and anything else.

use std::ops::Range;

use anyhow::{Context, Result};

#[derive(Clone, Default)]
pub struct Items(Vec<Item>);

#[derive(Clone)]
struct Item {
    band: Option<usize>,
    role: String,
    /// Its other attributes and its content, as they were written.
    attributes: String,
    content: String,
}

impl Items {
    /// Keeps what pooling leaves true. The names of the rest, unless it is only about the old file, are `dropped`.
    pub fn read(xml: &str, dropped: &mut Vec<String>) -> Result<Self> {
        let document =
            roxmltree::Document::parse(xml).context("its record of scales and band names is damaged")?;
        let mut items = Vec::new();
        for node in document.descendants().filter(|node| node.has_tag_name("Item")) {
            let [name, domain, role] =
                ["name", "domain", "role"].map(|key| node.attribute(key).unwrap_or_default());
            match domain {
                _ if name.starts_with("STATISTICS_") || role == "rat" => {
                    dropped.extend((role == "rat").then(|| "its table of classes".into()));
                }
                "IMAGE_STRUCTURE" | "TILING_SCHEME" => {}
                "GEOLOCATION" | "RPC" => dropped.push("its places for each pixel".into()),
                _ => items.push(Item {
                    band: node.attribute("sample").and_then(|band| band.parse().ok()),
                    role: role.into(),
                    attributes: node
                        .attributes()
                        .filter(|it| it.name() != "sample")
                        .flat_map(|it| [" ", &xml[it.range()]])
                        .collect(),
                    content: node.children().map(|child| &xml[child.range()]).collect(),
                }),
            }
        }
        Ok(Self(items))
    }

    pub fn write(&self) -> Option<String> {
        let item = |Item { band, attributes, content, .. }: &Item| {
            let band = band.map_or_else(String::new, |band| format!(r#" sample="{band}""#));
            format!("  <Item{attributes}{band}>{content}</Item>\n")
        };
        (!self.0.is_empty()).then(|| {
            format!("<GDALMetadata>\n{}</GDALMetadata>", self.0.iter().map(item).collect::<String>())
        })
    }

    fn numbers(&self, role: &'static str) -> impl Iterator<Item = f64> {
        self.0
            .iter()
            .filter(move |item| item.role == role)
            .filter_map(|item| item.content.trim().parse().ok())
    }

    pub fn has_offset(&self) -> bool {
        self.numbers("offset").any(|offset| offset != 0.0)
    }

    pub fn has_negative_scale(&self) -> bool {
        self.numbers("scale").any(|scale| scale < 0.0)
    }

    /// Says what the first band that isn't its real values stands for.
    pub fn scaling(&self) -> Option<String> {
        let (scale, offset) =
            (self.numbers("scale").find(|&it| it != 1.0), self.numbers("offset").find(|&it| it != 0.0));
        scale
            .or(offset)
            .map(|_| format!("scale of {} and offset of {}", scale.unwrap_or(1.0), offset.unwrap_or(0.0)))
    }

    /// The names of what it has, for a format that has none of it.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let has = |role: &str| self.0.iter().any(|item| item.role == role);
        let others =
            [("unittype", "its units"), ("description", "its bands' names"), ("", "its descriptive text")];
        let others = others.into_iter().filter(move |(role, _)| has(role)).map(|(_, name)| name.into());
        self.scaling().map(|scaling| format!("its {scaling}")).into_iter().chain(others)
    }

    pub fn forget(&mut self, roles: &[&str]) {
        self.0.retain(|item| !roles.contains(&&*item.role));
    }

    pub fn keep_bands(&mut self, bands: &Range<usize>) {
        self.0.retain(|item| item.band.is_none_or(|band| bands.contains(&band)));
        self.0.iter_mut().flat_map(|item| &mut item.band).for_each(|band| *band -= bands.start);
    }
}
