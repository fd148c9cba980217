//! A stack as ImageJ describes it: in lines of keys and values, and in two tags of binary blocks.

use tiff_core::{ByteOrder, Tag, TagValue};
use wgpu_pooling::Sampling;

use super::stack::{CHANNELS, Described, Dialect, Stack, USUAL_ORDER};

/// The first has the length of a header and of each block in the second.
pub const TAGS: [u16; 2] = [50838, 50839];
const MAGIC: [u8; 4] = *b"IJIJ";
const SIZES: [&str; 5] = ["ImageJ", "images", "frames", "channels", "slices"];

#[derive(Clone, Default)]
pub struct ImageJ {
    /// Its lines, but for those of the sizes.
    lines: Vec<(String, String)>,
    /// Each kind of block, with the blocks of that kind.
    blocks: Vec<([u8; 4], Vec<Vec<u8>>)>,
    is_big_endian: bool,
    /// How many channels the blocks are for.
    channels: usize,
}

impl ImageJ {
    pub fn hyperstack() -> Self {
        Self { lines: vec![("hyperstack".into(), "true".into())], ..Self::default() }
    }

    pub fn read(description: &str, (tags, order): (&[Tag], ByteOrder)) -> Stack {
        let lines = description.lines().filter_map(|line| line.split_once('='));
        let mut imagej =
            Self { lines: lines.map(|(key, value)| (key.into(), value.into())).collect(), ..Self::default() };
        let count = |key| imagej.value(key)?.parse::<usize>().ok().filter(|&count| count > 0);
        let [frames, channels] = ["frames", "channels"].map(|key| count(key).unwrap_or(1));
        let slices = count("slices").or(count("images").map(|images| (images / frames / channels).max(1)));
        imagej.lines.retain(|(key, _)| !SIZES.contains(&&**key));
        if imagej.value("unit").is_some() && imagej.value("spacing").is_none() {
            imagej.lines.push(("spacing".into(), "1".into()));
        }
        let (blocks, is_big_endian) =
            (read_blocks(tags, order).unwrap_or_default(), order == ByteOrder::BigEndian);
        let imagej = Self { blocks, is_big_endian, channels, ..imagej };
        Stack::new([frames, channels, slices.unwrap_or(1)], USUAL_ORDER, Dialect::ImageJ(imagej))
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.lines.iter().find(|(name, _)| name == key).map(|(_, value)| value.trim_ascii())
    }

    pub fn has_voxel_size(&self) -> bool {
        self.value("spacing").is_some()
    }

    pub fn is_calibrated(&self) -> bool {
        self.value("cf").is_some()
    }

    pub fn forget_ranges(&mut self) {
        self.lines.retain(|(key, _)| key != "min" && key != "max");
        self.blocks.retain(|(kind, _)| kind != b"rang");
    }

    pub fn resample(&mut self, [x, y, z, t]: [Sampling; 4]) {
        for (key, text) in &mut self.lines {
            let Ok(value) = text.trim_ascii().parse::<f64>() else { continue };
            let moved = |axis: Sampling| (value - axis.origin) / axis.step;
            let value = match &**key {
                "spacing" => value * z.step,
                "finterval" => value * t.step,
                "fps" => value / t.step,
                "xorigin" => moved(x),
                "yorigin" => moved(y),
                "zorigin" => moved(z),
                _ => continue,
            };
            *text = value.to_string();
        }
    }

    pub fn describe(&self, stack: &Stack) -> Described {
        let ([frames, channels, slices], planes) = (stack.sizes, stack.planes());
        let mut text =
            format!("ImageJ=1.11a\nimages={planes}\nchannels={channels}\nslices={slices}\nframes={frames}\n");
        text.extend(self.lines.iter().flat_map(|(key, value)| [key, "=", value, "\n"]));
        let (mut kept, mut lost) = (Vec::new(), Vec::new());
        for (kind, blocks) in &self.blocks {
            let (blocks, name) = match kind {
                b"info" | b"prop" => (Some(blocks.clone()), ""),
                b"labl" => (self.labels(stack, blocks), "its slices' labels"),
                b"luts" => (stack.of_channels(blocks).map(Vec::from), "its channels' colours"),
                b"rang" => {
                    let pairs =
                        blocks.first().and_then(|ranges| stack.of_channels(ranges.as_chunks::<16>().0));
                    (pairs.map(|pairs| vec![pairs.concat()]), "its display ranges")
                }
                _ => (None, "its selections, overlays or plots"),
            };
            lost.extend(blocks.is_none().then(|| name.into()));
            kept.extend(blocks.map(|blocks| (*kind, blocks)));
        }
        let order = if self.is_big_endian { ByteOrder::BigEndian } else { ByteOrder::LittleEndian };
        Described {
            text: Some(text),
            tags: (!kept.is_empty()).then(|| (write_blocks(&kept, order), order)),
            lost,
        }
    }

    /// Each page has a label. Those that are the same throughout each channel are its name.
    fn labels(&self, stack: &Stack, labels: &[Vec<u8>]) -> Option<Vec<Vec<u8>>> {
        if stack.has_its_planes {
            return Some(labels.into());
        }
        let names =
            labels.get(..self.channels).filter(|names| labels.chunks(names.len()).all(|it| it == *names))?;
        Some(
            std::iter::repeat_n(stack.of_channels(names)?, stack.planes() / stack.sizes[CHANNELS])
                .flatten()
                .cloned()
                .collect(),
        )
    }
}

/// The name of a kind of block, and the bytes of each of that kind.
type Blocks = ([u8; 4], Vec<Vec<u8>>);

/// The header is a magic word, and then each kind of block with its count.
fn read_blocks(tags: &[Tag], order: ByteOrder) -> Option<Vec<Blocks>> {
    let [lengths, data] = TAGS.map(|code| tags.iter().find(|tag| tag.code == code));
    let mut rest = data?.value.as_bytes()?;
    let mut blocks = lengths?.value.as_u64_vec()?.into_iter().map(|length| rest.split_off(..length as usize));
    let header = blocks.next()??.get(MAGIC.len()..)?.as_chunks::<4>().0;
    let kind = |&[kind, count]: &[[u8; 4]; 2]| {
        let of_kind = (0..order.read_u32(count)).map(|_| Some(blocks.next()??.to_vec()));
        Some((order.read_u32(kind).to_be_bytes(), of_kind.collect::<Option<_>>()?))
    };
    header.as_chunks().0.iter().map(kind).collect()
}

fn write_blocks(kinds: &[([u8; 4], Vec<Vec<u8>>)], order: ByteOrder) -> [Tag; 2] {
    let counts = kinds.iter().flat_map(|(kind, blocks)| [u32::from_be_bytes(*kind), blocks.len() as u32]);
    let header: Vec<_> = [u32::from_be_bytes(MAGIC)]
        .into_iter()
        .chain(counts)
        .flat_map(|word| order.write_u32(word))
        .collect();
    let blocks = || [&header].into_iter().chain(kinds.iter().flat_map(|(_, blocks)| blocks));
    let lengths = TagValue::Long(blocks().map(|block| block.len() as u32).collect());
    [Tag::new(TAGS[0], lengths), Tag::new(TAGS[1], TagValue::Byte(blocks().flatten().copied().collect()))]
}
