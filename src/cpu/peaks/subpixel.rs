//! Where the top of a peak lies, between the elements.

use super::{Data, Plan};
use crate::Scalar;

impl Plan {
    /// The element, unless it is left out.
    fn value(&self, data: Data<'_>, at: [usize; 5]) -> Option<Scalar> {
        let dtype = self.search.input.dtype();
        let bits = dtype.load(data.elements, self.address(at));
        Some(dtype.value(bits)).filter(|value| !value.is_nan() && self.counts(data, at, bits))
    }

    pub(super) fn offset(&self, data: Data<'_>, at: [usize; 5]) -> [f32; 3] {
        let (search, peak) = (&self.search, self.value(data, at).expect("a peak counts"));
        let window = [0, 1, 2].map(|axis| {
            at[axis].saturating_sub(search.radius[axis])
                ..(at[axis] + search.radius[axis] + 1).min(search.sizes[axis])
        });
        let (mut sums, mut count) = ([0.0; 3], 0.0);
        for z in window[2].clone() {
            for y in window[1].clone() {
                for x in window[0].clone() {
                    if self.value(data, [x, y, z, at[3], at[4]]).is_some_and(|tap| tap.compare(peak).is_eq())
                    {
                        sums = [0, 1, 2].map(|axis| sums[axis] + ([x, y, z][axis] as f64 - at[axis] as f64));
                        count += 1.0;
                    }
                }
            }
        }
        let top = |axis: usize| {
            let [before, after] = [at[axis].wrapping_sub(1), at[axis] + 1].map(|place| {
                let mut neighbour = at;
                neighbour[axis] = place;
                window[axis]
                    .contains(&place)
                    .then(|| self.value(data, neighbour))?
                    .map(|tap| quarter_fall(peak, tap))
            });
            Some((before? - after?) / (before? + after?) / 2.0).filter(|top| top.is_finite())
        };
        [0, 1, 2].map(|axis| if count > 1.0 { sums[axis] / count } else { top(axis).unwrap_or(0.0) } as f32)
    }
}

/// Two of these can be added with no overflow. Long integers are subtracted before they are rounded.
fn quarter_fall(peak: Scalar, tap: Scalar) -> f64 {
    let exact = peak.to_integer().zip(tap.to_integer()).map(|(peak, tap)| (peak - tap) as f64 / 4.0);
    exact.unwrap_or(peak.to_f64() / 4.0 - tap.to_f64() / 4.0)
}
