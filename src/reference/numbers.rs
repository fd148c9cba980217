//! Tensors as planes of `f64`.

use half::{bf16, f16};

use crate::call::Call;
use crate::geometry::normalize;
use crate::tensor::zeroed;
use crate::{DType, Layout, Result, Slot, TensorInfo};

/// One channel of one batch item.
#[derive(Clone, Copy)]
pub struct Plane {
    pub batch: usize,
    pub channel: usize,
    pub layout: Layout,
}

impl Plane {
    pub fn all(call: &Call<'_>) -> impl Iterator<Item = Self> {
        let layout = call.job.op.layout;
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
    pub fn read(self, call: &Call<'_>, slot: Slot) -> Result<Option<Vec<f64>>> {
        let (Some(info), Some(bytes)) = (call.job.tensor(slot), call.bytes(slot)) else {
            return Ok(None);
        };
        let [width, height, depth, ..] = normalize(info.shape(), self.layout, 1).map(|size| size as u64);
        let mut values = zeroed(width * height * depth)?;
        for (value, offset) in values.iter_mut().zip(self.offsets(&info)) {
            let bytes = &bytes[offset * info.dtype().size()..];
            *value = match (slot, info.dtype()) {
                (Slot::Indices, _) => get::<u32>(bytes),
                (_, DType::F32) => get::<f32>(bytes),
                (_, DType::F16) => get::<f16>(bytes),
                (_, DType::Bf16) => get::<bf16>(bytes),
                (_, DType::U8) => get::<u8>(bytes),
                (_, DType::I8) => get::<i8>(bytes),
                (_, DType::U16) => get::<u16>(bytes),
                (_, DType::I16) => get::<i16>(bytes),
            };
        }
        Ok(Some(values))
    }
}

fn get<T: bytemuck::Pod + Into<f64>>(bytes: &[u8]) -> f64 {
    bytemuck::pod_read_unaligned::<T>(&bytes[..size_of::<T>()]).into()
}

/// A tensor's scale and zero point: 1 and 0 unless it is quantised.
pub fn scale_and_zero(info: &TensorInfo) -> (f64, f64) {
    let quantization = info.quantization().unwrap_or_default();
    (quantization.scale().into(), quantization.zero_point().into())
}
