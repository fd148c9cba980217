//! Tensors as planes of numbers.

use crate::call::Call;
use crate::geometry::{Pooling, normalize};
use crate::tensor::zeroed;
use crate::{DType, Layout, Result, Scalar, Slot, TensorInfo};

/// One channel of one batch item.
#[derive(Clone, Copy)]
pub struct Plane {
    pub batch: usize,
    pub channel: usize,
    pub layout: Layout,
}

impl Plane {
    pub fn all(call: &Call<'_, &Pooling>) -> impl Iterator<Item = Self> {
        let layout = call.job.layout;
        let [.., channels, batches] = normalize(call.job.unpooled.shape(), layout, 1);
        (0..batches).flat_map(move |batch| (0..channels).map(move |channel| Self { batch, channel, layout }))
    }

    /// Where the plane's elements are in a tensor's buffer, in row-major order.
    pub fn offsets(self, info: &TensorInfo) -> impl Iterator<Item = usize> + use<> {
        let [width, height, depth, ..] = normalize(info.shape(), self.layout, 1);
        let [dx, dy, dz, dc, dn] = normalize(info.strides(), self.layout, 0).map(|stride| stride as usize);
        let first = info.offset() as usize + self.batch * dn + self.channel * dc;
        let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| first + z * dz + y * dy));
        rows.flat_map(move |row| (0..width).map(move |x| row + x * dx))
    }

    /// The plane's elements in `slot`, if the call has one. Integers are not dequantised.
    pub fn read(self, call: &Call<'_, &Pooling>, slot: Slot) -> Result<Option<Vec<Number>>> {
        let (Some(info), Some(bytes)) = (call.job.tensor(slot), call.bytes(slot)) else {
            return Ok(None);
        };
        let dtype = if slot == Slot::Indices { DType::U32 } else { info.dtype() };
        let [width, height, depth, ..] = normalize(info.shape(), self.layout, 1).map(|size| size as u64);
        let mut values = zeroed(width * height * depth)?;
        for (value, offset) in values.iter_mut().zip(self.offsets(info)) {
            *value = dtype.value(dtype.load(bytes, offset)).into();
        }
        Ok(Some(values))
    }
}

/// The nearest `f64`, and what a 64-bit integer has beyond that. So the derived order is exact.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, bytemuck::Zeroable)]
pub struct Number {
    pub real: f64,
    excess: i16,
}

impl Number {
    /// An integer's value.
    pub fn whole(self) -> i128 {
        self.real as i128 + i128::from(self.excess)
    }

    pub fn exact(self) -> Scalar {
        if self.excess == 0 { self.real.into() } else { Scalar::whole(self.whole()) }
    }
}

impl From<Scalar> for Number {
    fn from(value: Scalar) -> Self {
        let real = value.to_f64();
        Self { real, excess: value.to_integer().map_or(0, |whole| (whole - real as i128) as i16) }
    }
}

/// A sum of floats that keeps what each addition rounds away (Neumaier).
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub struct Sum {
    rounded: f64,
    lost: f64,
}

impl Sum {
    pub fn add(&mut self, term: f64) {
        let (large, small) =
            if self.rounded.abs() >= term.abs() { (self.rounded, term) } else { (term, self.rounded) };
        self.rounded = large + small;
        self.lost += large - self.rounded + small;
    }

    pub fn total(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}

/// A tensor's scale and zero point: 1 and 0 unless it is quantised.
pub fn scale_and_zero(info: &TensorInfo) -> (f64, f64) {
    let quantization = info.quantization().unwrap_or_default();
    (quantization.scale().into(), quantization.zero_point().into())
}
