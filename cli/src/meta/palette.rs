//! The colours that labels are shown in.

use wgpu_pooling::TensorInfo;

const OPAQUE_BLACK: [u16; 4] = [0, 0, 0, u16::MAX];

/// The red, green, blue and alpha of each label.
#[derive(Clone, PartialEq)]
pub struct Palette(pub Vec<[u16; 4]>);

impl FromIterator<[u16; 4]> for Palette {
    fn from_iter<I: IntoIterator<Item = [u16; 4]>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Palette {
    pub fn has_alpha(&self) -> bool {
        self.0.iter().any(|entry| entry[3] < u16::MAX)
    }

    pub fn entry(&self, label: usize) -> [u16; 4] {
        self.0.get(label).copied().unwrap_or(OPAQUE_BLACK)
    }

    /// What dense `labels` become. Their bands are along the last axis, and the first has the labels.
    pub fn expanded(&self, labels: &TensorInfo) -> TensorInfo {
        let mut shape = labels.shape().to_vec();
        shape.last_mut().into_iter().for_each(|bands| *bands += 2 + usize::from(self.has_alpha()));
        TensorInfo::new(labels.dtype(), shape)
    }

    /// Puts RGB, and any alpha, in the place of each label. They have the labels' own type, which is `u8` or `u16`.
    pub fn expand(&self, bytes: &[u8], labels: &TensorInfo) -> Vec<u8> {
        let (size, bands) = (labels.dtype().size(), labels.shape()[labels.shape().len() - 1]);
        let (mut colours, count) = (Vec::new(), 3 + usize::from(self.has_alpha()));
        for (label, others) in bytes.chunks(size * bands).map(|pixel| pixel.split_at(size)) {
            let entry = self.entry(label.iter().rev().fold(0, |label, &byte| label << 8 | usize::from(byte)));
            entry[..count].iter().for_each(|level| colours.extend(&level.to_le_bytes()[2 - size..]));
            colours.extend(others);
        }
        colours
    }
}
