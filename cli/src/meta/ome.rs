//! A stack as OME-XML describes it. The result has the same text, but for the parts that pooling changes.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use roxmltree::Node;
use wgpu_pooling::{DType, Sampling};

use super::stack::{Described, Dialect, LETTERS, Stack, order_of};

const SPLIT: &str = "export the one image as a single file, with Fiji or bfconvert";
/// The attributes that are a length along x, y, z and the frames.
const LENGTHS: [&str; 4] = ["PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement"];

#[derive(Clone)]
pub struct Ome {
    /// The text on either side of the `Pixels` element, and the prefix that its namespace has.
    around: [String; 2],
    prefix: String,
    /// That element's identity and units, its lengths, and its children of two kinds.
    attributes: String,
    lengths: [Option<f64>; 4],
    channels: Vec<String>,
    planes: String,
    bands: usize,
    had_regions: bool,
}

impl Ome {
    /// A page has this many bands.
    pub fn read(xml: &str, bands: usize) -> Result<Stack> {
        let xml = &xml[xml.find('<').unwrap_or(0)..];
        let document = roxmltree::Document::parse(xml).context("its OME-XML is damaged")?;
        let all = |name| document.descendants().filter(move |node| node.has_tag_name(name));
        let images: Vec<_> = all("Pixels").collect();
        let [pixels] = images[..] else { bail!("its OME-XML describes {} images; {SPLIT}", images.len()) };
        let children = |name| pixels.children().filter(move |node| node.has_tag_name(name));
        let count = |node: Node<'_, '_>, name: &str| node.attribute(name)?.parse::<usize>().ok();

        // Regions are drawn in the old pixels, and the UUID names the old file.
        let regions: Vec<_> = all("ROI").chain(all("ROIRef")).map(|node| node.range()).collect();
        let identity = document.root_element().attribute_node("UUID").map(|it| it.range());
        let cuts: Vec<_> = regions.iter().cloned().chain(identity).collect();
        let Range { start, end } = pixels.range();
        let is_kept = |name: &str| name == "ID" || name.ends_with("Unit");
        let ome = Self {
            around: [0..start, end..xml.len()].map(|part| without(xml, part, cuts.clone())),
            prefix: xml[start + 1..].split("Pixels").next().unwrap_or_default().into(),
            attributes: pixels
                .attributes()
                .filter(|it| is_kept(it.name()))
                .flat_map(|it| [" ", &xml[it.range()]])
                .collect(),
            lengths: LENGTHS.map(|name| pixels.attribute(name)?.parse().ok()),
            channels: children("Channel").map(|node| xml[node.range()].into()).collect(),
            planes: children("Plane").map(|node| &xml[node.range()]).collect(),
            bands,
            had_regions: !regions.is_empty(),
        };
        let [frames, channels, slices] =
            ["SizeT", "SizeC", "SizeZ"].map(|name| count(pixels, name).unwrap_or(1));
        let letters = pixels.attribute("DimensionOrder").unwrap_or("XYZCT").chars();
        let order = order_of(letters.filter_map(|letter| LETTERS.iter().position(|&known| known == letter)));
        let stack = Stack::new([frames, channels.div_ceil(bands), slices], order, Dialect::Ome(ome));
        for data in children("TiffData") {
            let first = ["FirstT", "FirstC", "FirstZ"].map(|name| count(data, name).unwrap_or(0));
            let is_in_order = stack.page_at(first) == count(data, "IFD").unwrap_or(0);
            ensure!(is_in_order, "its planes are out of order, or in other files; {SPLIT}");
        }
        Ok(stack)
    }

    pub fn has_voxel_size(&self) -> bool {
        self.lengths[..3].iter().any(Option::is_some)
    }

    pub fn resample(&mut self, axes: [Sampling; 4]) {
        for (length, axis) in self.lengths.iter_mut().zip(axes) {
            *length = length.map(|length| length * axis.step);
        }
    }

    pub fn describe(&self, stack: &Stack, dtype: DType, [height, width, bands]: [usize; 3]) -> Described {
        let (Self { around: [before, after], prefix, attributes, .. }, [frames, channels, slices]) =
            (self, stack.sizes);
        let kind = match dtype {
            DType::F32 => "float".into(),
            DType::F64 => "double".into(),
            _ => dtype.name().replace('i', "int").replace('u', "uint"),
        };
        let order: String = stack.order.iter().map(|&axis| LETTERS[axis]).collect();
        let mut text = format!(
            r#"{before}<{prefix}Pixels{attributes} DimensionOrder="XY{order}" Type="{kind}" SizeX="{width}" SizeY="{height}" SizeZ="{slices}" SizeC="{}" SizeT="{frames}""#,
            channels * bands
        );
        text.extend(
            LENGTHS
                .iter()
                .zip(self.lengths)
                .filter_map(|(name, length)| Some(format!(r#" {name}="{}""#, length?))),
        );
        let own = stack.of_channels(&self.channels).filter(|_| bands == self.bands);
        let unnamed =
            |number| format!(r#"<{prefix}Channel ID="Channel:0:{number}" SamplesPerPixel="{bands}"/>"#);
        text += &format!(
            r#">{}<{prefix}TiffData IFD="0" PlaneCount="{}"/>{}</{prefix}Pixels>{after}"#,
            own.map_or_else(|| (0..channels).map(unnamed).collect(), <[_]>::concat),
            stack.planes(),
            if stack.has_its_planes { &self.planes } else { "" }
        );
        let lost = [
            (own.is_none() && !self.channels.is_empty(), "its channels' names"),
            (!stack.has_its_planes && !self.planes.is_empty(), "the time and place of each plane"),
            (self.had_regions, "its regions of interest"),
        ];
        let lost = lost.into_iter().filter(|(is_lost, _)| *is_lost).map(|(_, name)| name.into()).collect();
        Described { text: Some(text), tags: None, lost }
    }
}

/// A `part` of the text, without whichever of the `cuts` are in it.
fn without(text: &str, mut part: Range<usize>, mut cuts: Vec<Range<usize>>) -> String {
    cuts.sort_by_key(|cut| cut.start);
    let mut kept = String::new();
    for cut in cuts {
        if part.contains(&cut.start) && cut.end <= part.end {
            kept += &text[part.start..cut.start];
            part.start = cut.end;
        }
    }
    kept + &text[part]
}
