//! The uniform. `shaders/common/params.wgsl` says what each field means.

use bytemuck::{Pod, Zeroable};

use crate::Border;
use crate::geometry::{self, Axis, Coverage, Pooling};

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Divider {
    pub by: [u32; 4],
    pub multiplier: [u32; 4],
    pub shift: [u32; 4],
}

impl Divider {
    /// For `n < 2^31`, `n / by == (n * multiplier) >> (31 + shift)` (Granlund and Montgomery).
    pub fn new(by: [u32; 4]) -> Self {
        let shift = by.map(|by| by.next_power_of_two().ilog2());
        let multiplier = std::array::from_fn(|i| (1_u64 << (31 + shift[i])).div_ceil(by[i].into()) as u32);
        Self { by, multiplier, shift }
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct View {
    pub stride: [u32; 4],
    pub batch_stride: u32,
    pub offset: u32,
    pub last: u32,
    pub zero_point: i32,
    pub origin: [u32; 4],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Windows {
    pub size: [u32; 4],
    pub outputs: [u32; 4],
    pub taps: [u32; 4],
    pub before: [u32; 4],
    pub stride: Divider,
    pub dilation: Divider,
    pub shared_size: [u32; 4],
    pub shares: [u32; 4],
    pub first_share: [u32; 4],
    pub origin: [u32; 4],
    pub fraction_high: [u32; 4],
    pub fraction_low: [u32; 4],
}

impl Windows {
    pub fn new(&[x, y, z]: &[Axis; 3], channels: u32) -> Self {
        let axes = [x, y, z, Axis::identity(channels)];
        // Rounded up, the fraction times any output's number has the right whole part.
        let shares = axes.map(|axis| axis.shares());
        let fraction =
            shares.map(|it| (u128::from(it.size % it.outputs) << 64).div_ceil(it.outputs.into()) as u64);
        // An adaptive axis with more outputs than elements has a stride of 0, and never divides by it.
        let stride = axes.map(|axis| axis.stride);
        Self {
            size: axes.map(|axis| axis.size),
            outputs: axes.map(|axis| axis.outputs),
            taps: axes.map(|axis| axis.taps),
            before: axes.map(|axis| axis.before),
            stride: Divider { by: stride, ..Divider::new(stride.map(|stride| stride.max(1))) },
            dilation: Divider::new(axes.map(|axis| axis.dilation)),
            shared_size: shares.map(|shares| shares.size),
            shares: shares.map(|shares| shares.outputs),
            first_share: shares.map(|shares| shares.first),
            origin: shares.map(|shares| shares.origin),
            fraction_high: fraction.map(|fraction| (fraction >> 32) as u32),
            fraction_low: fraction.map(|fraction| fraction as u32),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    pub corner: [u32; 4],
    pub origin: [u32; 4],
    pub last: [u32; 4],
    pub whole: [u32; 4],
    pub copy: Divider,
    pub filling: u32,
    pub gap: [u32; 3],
}

impl Frame {
    pub fn of(job: &Pooling) -> Option<Self> {
        let geometry::Frame { border, constant, corner, origin, whole } = job.frame()?;
        let sizes = geometry::normalize(job.unpooled.shape(), job.layout, 1);
        let last = [0, 1, 2].map(|along| origin[along] + sizes[along] as i64 - 1);
        let copy = whole.map(|size| (size - i64::from(border == Border::Reflect)).max(1) as u32);
        let [corner, origin, last, whole] =
            [corner, origin, last, whole].map(|places| with_channel(places.map(|place| place as u32), 0));
        let copy = Divider::new(with_channel(copy, 1));
        Some(Self { corner, origin, last, whole, copy, filling: constant as u32, gap: [0; 3] })
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Area {
    pub element: [u32; 4],
    pub window: [u32; 4],
    pub lead: [u32; 4],
}

impl Area {
    pub fn of(job: &Pooling) -> Option<Self> {
        let area = job.area?;
        let lead =
            |it: Coverage| it.origin.wrapping_mul(it.outputs).wrapping_sub(it.first.wrapping_mul(it.size));
        // An axis that cuts no element is all zeros, which gives each tap a share of 1.
        let cut =
            |of: fn(Coverage) -> u32| with_channel(area.map(|it| if it.is_even() { 0 } else { of(it) }), 0);
        Some(Self { element: cut(|it| it.outputs), window: cut(|it| it.size), lead: cut(lead) })
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Search {
    pub first: [u32; 4],
    pub end: [u32; 4],
    pub size: [u32; 4],
    pub origin: [u32; 4],
    pub side: Divider,
    pub blocks: [u32; 4],
    pub pitch: [u32; 4],
    pub least: u32,
    pub kept: u32,
    pub keys: u32,
    pub stretch: u32,
    pub position_digits: u32,
    pub limit: u32,
    pub peak_words: u32,
    pub first_list: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Rois {
    pub size: [u32; 2],
    pub items: u32,
    pub first_corner: u32,
    pub scale: f32,
    pub shift: f32,
    pub least_length: f32,
    pub ratio: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Params {
    pub first_thread: u32,
    pub end_thread: u32,
    pub lines_per_thread: f32,
    pub zero: u32,
    pub grid: Divider,
    pub written: [u32; 4],
    /// By [`Port`](super::kernel::Port).
    pub views: [View; 6],
    pub walk: Windows,
    pub whole: Windows,
    pub inverse: Windows,
    pub parts: Divider,
    pub chunk: [u32; 4],
    pub items: Divider,
    pub team_digits: [u32; 4],
    pub pitch: Divider,
    pub run_step: u32,
    pub item_count: u32,
    pub column_rows: u32,
    pub first_row: i32,
    pub team: u32,
    pub runners: u32,
    pub piece_count: u32,
    pub patch_count: u32,
    pub piece: Divider,
    pub patches: Divider,
    pub position_stride: [u32; 4],
    pub plane: Divider,
    pub index_stride: [u32; 4],
    pub index_batch_stride: u32,
    pub position_base: u32,
    pub index_base: u32,
    pub element_count: u32,
    pub counted_start: [u32; 4],
    pub counted_end: [u32; 4],
    pub divisor: f32,
    pub divisor_low: u32,
    pub quotient_multiplier: u32,
    pub quotient_addend: u32,
    pub scale: f32,
    pub power: f32,
    pub clamp: [i32; 2],
    pub search: Search,
    pub frame: Frame,
    pub area: Area,
    pub nodata: u32,
    pub nodata_compared: u32,
    pub output_nodata: u32,
    pub output_compared: u32,
    pub beside_nodata: [u32; 2],
    pub least_count: u32,
    pub count_layer: u32,
    pub quantile: [u32; 4],
    pub ddof: u32,
    pub input_step: f32,
    pub lookup_count: u32,
    pub table_depth: u32,
    pub painted: [f32; 2],
    pub gap: [u32; 2],
    pub rois: Rois,
}

/// Adds the channel axis to three spatial values.
pub fn with_channel<T>([x, y, z]: [T; 3], channel: T) -> [T; 4] {
    [x, y, z, channel]
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    /// Each member's name and offset, then the struct's size, as naga lays it out.
    fn wgsl_layout(name: &str) -> Vec<(String, usize)> {
        let module = naga::front::wgsl::parse_str(concat!(
            "const TABLE_VECTORS = 1u;",
            include_str!("../../shaders/common/params.wgsl")
        ))
        .unwrap();
        let (_, found) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(name)).unwrap();
        let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is no struct") };
        let members = members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize));
        members.chain([("end".into(), *span as usize)]).collect()
    }

    macro_rules! rust_layout {
        ($type:ty: $($field:ident)+) => {
            vec![$((stringify!($field).to_string(), offset_of!($type, $field)),)+ ("end".into(), size_of::<$type>())]
        };
    }

    #[test]
    fn rust_and_wgsl_lay_the_uniform_out_alike() {
        assert_eq!(wgsl_layout("Divider"), rust_layout!(Divider: by multiplier shift));
        assert_eq!(
            wgsl_layout("View"),
            rust_layout!(View: stride batch_stride offset last zero_point origin)
        );
        assert_eq!(
            wgsl_layout("Windows"),
            rust_layout!(Windows: size outputs taps before stride dilation shared_size shares first_share origin fraction_high fraction_low)
        );
        assert_eq!(wgsl_layout("Area"), rust_layout!(Area: element window lead));
        assert_eq!(wgsl_layout("Frame"), rust_layout!(Frame: corner origin last whole copy filling));
        assert_eq!(
            wgsl_layout("Search"),
            rust_layout!(Search: first end size origin side blocks pitch least kept keys stretch position_digits limit peak_words first_list)
        );
        assert_eq!(
            wgsl_layout("Rois"),
            rust_layout!(Rois: size items first_corner scale shift least_length ratio)
        );
        let mut params = rust_layout!(Params: first_thread end_thread lines_per_thread zero grid written
            walk whole inverse parts chunk items team_digits pitch run_step item_count column_rows first_row team runners
            piece_count patch_count piece patches
            position_stride plane index_stride index_batch_stride position_base index_base element_count
            counted_start counted_end divisor divisor_low quotient_multiplier quotient_addend scale power clamp
            search frame area nodata nodata_compared output_nodata output_compared beside_nodata
            least_count count_layer quantile ddof input_step lookup_count table_depth painted rois);
        params.pop();
        params.extend([("table".into(), size_of::<Params>()), ("end".into(), size_of::<Params>() + 16)]);
        for (port, name) in
            ["input", "input_aux", "mask", "output", "output_aux", "weights"].into_iter().enumerate()
        {
            params.push((name.into(), offset_of!(Params, views) + port * size_of::<View>()));
        }
        params.sort_by_key(|(_, offset)| *offset);
        assert_eq!(wgsl_layout("Params"), params);
    }

    #[test]
    fn multipliers_divide_exactly_up_to_the_largest_value() {
        let mut rng = fastrand::Rng::with_seed(2);
        let largest = i32::MAX as u32;
        let drawn: Vec<_> = (0..3000).map(|_| (rng.u32(..=largest) >> rng.u32(0..31)).max(1)).collect();
        for by in drawn.into_iter().chain([1, 2, 3, 7, 1 << 30, largest]) {
            let Divider { multiplier, shift, .. } = Divider::new([by; 4]);
            let top = largest / by * by;
            for value in [0, by - 1, by, top - 1, top, largest] {
                assert_eq!(
                    (u64::from(value) * u64::from(multiplier[0])) >> (31 + shift[0]),
                    u64::from(value / by)
                );
            }
        }
    }
}
