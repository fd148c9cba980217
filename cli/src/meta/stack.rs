//! What a stack's pages are, as ImageJ, OME-TIFF and tifffile describe it: frames, channels and slices.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use wgpu_pooling::DType;

const SPLIT: &str = "export the one image as a single file, with Fiji or bfconvert";

#[derive(Clone, Default)]
pub struct Stack {
    /// The numbers of frames, channels and slices. Arrays have their planes in that order.
    pub sizes: [usize; 3],
    /// How many pages apart neighbours along each of those are.
    strides: [usize; 3],
    dialect: Dialect,
    /// A voxel's size along x, y and z. ImageJ has the first two in the resolution instead.
    voxel: [Option<f64>; 3],
}

#[derive(Clone, Default)]
enum Dialect {
    #[default]
    Plain,
    /// With the lines of its description that pooling leaves true.
    ImageJ(String),
    /// With the voxel size's units.
    Ome([Option<String>; 3]),
}

impl Stack {
    /// Slices, and nothing more.
    pub fn plain(pages: usize) -> Self {
        Self::default().with_sizes([1, 1, pages])
    }

    /// Its pages are in ImageJ's order: the channels of each slice of each frame.
    pub fn with_sizes(self, sizes @ [_, channels, slices]: [usize; 3]) -> Self {
        Self { sizes, strides: [channels.saturating_mul(slices), 1, channels], ..self }
    }

    /// `None` if the description is in neither dialect. A page has this many bands.
    pub fn read(description: &str, bands: usize) -> Result<Option<Self>> {
        match description {
            _ if description.starts_with("ImageJ=") => Ok(Some(Self::from_imagej(description))),
            _ if description.trim_end().ends_with("OME>") => Self::from_ome(description, bands).map(Some),
            _ => Ok(None),
        }
    }

    /// tifffile describes an array's shape in JSON, and perhaps names its axes. A page has this many samples.
    pub fn from_shape(description: &str, page: u64) -> Option<Self> {
        let json: serde_json::Value = serde_json::from_str(description).ok()?;
        let shape: Vec<u64> = serde_json::from_value(json.get("shape")?.clone()).ok()?;
        let names = json["axes"].as_str().unwrap_or_default().as_bytes();
        let (mut stack, mut inner) = (Self::plain(1), 1_u64);
        for (axis, &size) in shape.iter().enumerate().rev() {
            if inner >= page && size > 1 {
                // An axis with no name that we know is the slices, or else the frames, or else the channels.
                let named = b"TCZ".iter().position(|name| names.get(axis) == Some(name));
                let is_free = |&place: &usize| {
                    stack.sizes[place] == 1 && !names[..axis.min(names.len())].contains(&b"TCZ"[place])
                };
                let place = named.into_iter().chain([2, 0, 1]).find(is_free)?;
                (stack.sizes[place], stack.strides[place]) =
                    (size.try_into().ok()?, (inner / page).try_into().ok()?);
            }
            inner = inner.checked_mul(size)?;
        }
        (page.checked_mul(stack.planes() as u64) == Some(inner)).then_some(stack)
    }

    fn from_imagej(description: &str) -> Self {
        const REWRITTEN: [&str; 9] =
            ["ImageJ", "images", "frames", "channels", "slices", "spacing", "xorigin", "yorigin", "zorigin"];
        let pairs = || description.lines().filter_map(|line| line.split_once('='));
        let value = |key: &str| pairs().find(|(name, _)| *name == key).map(|(_, value)| value.trim());
        let count = |key| value(key).and_then(|text| text.parse::<usize>().ok()).filter(|&count| count > 0);
        let [frames, channels] = ["frames", "channels"].map(|key| count(key).unwrap_or(1));
        let slices = count("slices").or(count("images").map(|images| (images / frames / channels).max(1)));
        let kept = pairs()
            .filter(|(key, _)| !REWRITTEN.contains(key))
            .map(|(key, value)| format!("{key}={value}\n"));
        let spacing = value("spacing").and_then(|text| text.parse().ok()).or(value("unit").map(|_| 1.0));
        Self { dialect: Dialect::ImageJ(kept.collect()), voxel: [None, None, spacing], ..Self::default() }
            .with_sizes([frames, channels, slices.unwrap_or(1)])
    }

    fn from_ome(xml: &str, bands: usize) -> Result<Self> {
        let document = roxmltree::Document::parse(xml).context("its OME-XML is damaged")?;
        let images: Vec<_> = document.descendants().filter(|node| node.has_tag_name("Pixels")).collect();
        let [pixels] = images[..] else {
            anyhow::bail!("its OME-XML describes {} images; {SPLIT}", images.len())
        };
        let count = |node: roxmltree::Node<'_, '_>, name: &str| node.attribute(name)?.parse::<usize>().ok();
        let [frames, channels, slices] =
            ["SizeT", "SizeC", "SizeZ"].map(|name| count(pixels, name).unwrap_or(1));
        let (sizes, mut strides, mut stride) = ([frames, channels.div_ceil(bands), slices], [0; 3], 1_usize);
        for axis in
            pixels.attribute("DimensionOrder").unwrap_or("XYZCT").chars().filter_map(|name| "TCZ".find(name))
        {
            (strides[axis], stride) = (stride, stride.saturating_mul(sizes[axis]));
        }
        for data in pixels.children().filter(|node| node.has_tag_name("TiffData")) {
            let first = ["FirstT", "FirstC", "FirstZ"].map(|name| count(data, name).unwrap_or(0));
            let page = first.into_iter().zip(strides).map(|(at, stride)| at.saturating_mul(stride));
            let is_in_order = page.fold(0, usize::saturating_add) == count(data, "IFD").unwrap_or(0);
            ensure!(is_in_order, "its planes are out of order, or in other files; {SPLIT}");
        }
        let physical =
            |suffix| ["X", "Y", "Z"].map(|axis| pixels.attribute(&*format!("PhysicalSize{axis}{suffix}")));
        // A unit goes back into XML, so it is kept only if it is plainly a unit.
        let unit = |text: Option<&str>| text.filter(|text| !text.contains(['<', '&', '"'])).map(String::from);
        let voxel = physical("").map(|size| size?.parse().ok());
        Ok(Self { sizes, strides, dialect: Dialect::Ome(physical("Unit").map(unit)), voxel })
    }

    pub fn is_ome(&self) -> bool {
        matches!(self.dialect, Dialect::Ome(_))
    }

    pub fn planes(&self) -> usize {
        self.sizes.into_iter().fold(1, usize::saturating_mul)
    }

    /// The page that holds this plane of the array.
    pub fn page(&self, plane: usize) -> usize {
        let [_, channels, slices] = self.sizes;
        let at = [plane / slices / channels, plane / slices % channels, plane % slices];
        at.into_iter().zip(self.strides).map(|(at, stride)| at * stride).sum()
    }

    pub fn has_voxel_size(&self) -> bool {
        self.voxel.iter().any(Option::is_some)
    }

    pub fn scale(&mut self, steps: [f64; 3]) {
        for (size, step) in self.voxel.iter_mut().zip(steps) {
            *size = size.map(|size| size * step);
        }
    }

    /// The first page's description, if the stack needs one. Its pages must be in ImageJ's order.
    pub fn describe(&self, dtype: DType, [height, width, bands]: [usize; 3]) -> Option<String> {
        let ([frames, channels, slices], planes) = (self.sizes, self.planes());
        let kept = match &self.dialect {
            Dialect::Plain if planes == slices => return None,
            Dialect::Plain => "hyperstack=true\n",
            Dialect::ImageJ(kept) => kept,
            Dialect::Ome(units) => return Some(self.ome(units, dtype, [height, width, bands])),
        };
        let spacing = self.voxel[2].map_or_else(String::new, |spacing| format!("spacing={spacing}\n"));
        Some(format!(
            "ImageJ=1.11a\nimages={planes}\nchannels={channels}\nslices={slices}\nframes={frames}\n{spacing}{kept}"
        ))
    }

    fn ome(&self, units: &[Option<String>; 3], dtype: DType, [height, width, bands]: [usize; 3]) -> String {
        let [frames, channels, slices] = self.sizes;
        let kind = match dtype {
            DType::F32 => "float".into(),
            DType::F64 => "double".into(),
            _ => dtype.name().replace('i', "int").replace('u', "uint"),
        };
        let mut attributes = format!(
            r#"DimensionOrder="XYCZT" Type="{kind}" SizeX="{width}" SizeY="{height}" SizeZ="{slices}" SizeC="{}" SizeT="{frames}""#,
            channels * bands
        );
        for ((axis, size), unit) in ["X", "Y", "Z"].into_iter().zip(self.voxel).zip(units) {
            attributes.extend(size.map(|size| format!(r#" PhysicalSize{axis}="{size}""#)));
            // A TIFF's text is ASCII.
            let escaped = |unit: &String| {
                unit.chars().fold(String::new(), |mut text, letter| {
                    let _ = if letter.is_ascii() {
                        text.write_char(letter)
                    } else {
                        write!(text, "&#{};", u32::from(letter))
                    };
                    text
                })
            };
            attributes
                .extend(unit.as_ref().map(|unit| format!(r#" PhysicalSize{axis}Unit="{}""#, escaped(unit))));
        }
        let channel = |number| format!(r#"<Channel ID="Channel:0:{number}" SamplesPerPixel="{bands}"/>"#);
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="Image:0"><Pixels ID="Pixels:0" {attributes}>{}<TiffData IFD="0" PlaneCount="{}"/></Pixels></Image></OME>"#,
            (0..channels).map(channel).collect::<String>(),
            self.planes()
        )
    }
}
