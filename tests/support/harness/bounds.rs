//! Holds a result to the reference, within the error bounds.

use serde_json::{Value, json};
use wgpu_pooling::{DType, Pooler, Reduce, TensorInfo, TensorView};

use super::super::{data, reference};
use super::{Direction, Instance, Problem};

impl Instance<'_> {
    /// [`compare`](Self::compare), or exactly where an `f64` would hide a difference.
    pub fn compare_bytes(&self, bytes: &[u8], indices: Option<&[u32]>, kernels: &str) {
        let dtype = self.job.output().dtype();
        let values: Vec<_> = bytes.chunks(dtype.size()).map(|bytes| data::decode(dtype, bytes)).collect();
        if !matches!(dtype, DType::U64 | DType::I64) || self.problem.is_norm() || self.problem.is_spread() {
            return self.compare(&values, indices, kernels);
        }
        let want = self.run_on(&reference());
        let flip = if dtype == DType::I64 { 1 << 63 } else { 0 };
        let in_order =
            |bytes| bytemuck::pod_collect_to_vec::<u8, u64>(bytes).into_iter().map(move |bits| bits ^ flip);
        let nodata = self.problem.op.get_nodata().map(|value| data::bits_of(dtype, value) ^ flip);
        assert_eq!(
            (bytes.len(), indices),
            (want.values.as_bytes().len(), want.indices.as_deref()),
            "{}",
            self.describe()
        );
        let steps = u64::from(self.has_fractions() || self.problem.is_quantile());
        for (got, want) in in_order(bytes).zip(in_order(want.values.as_bytes())) {
            let is_astride = nodata.is_some_and(|value| got.min(want) < value && value < got.max(want));
            assert!(
                got.abs_diff(want) <= steps << u32::from(is_astride),
                "{kernels}: {got:x}, not {want:x}: {}",
                self.describe()
            );
        }
    }

    pub fn compare(&self, values: &[f64], indices: Option<&[u32]>, kernels: &str) {
        let oracle = reference();
        let want = self.run_on(&oracle);
        let (wanted, dtype) = (data::values(&want.values), want.values.info().dtype());
        let bound = if dtype.size() == 8 { 1e-13 } else { 1e-5 };
        let (bound, scales) = match self.problem.is_spread() {
            true => (1.0, Some(self.spread_errors(&oracle))),
            false => (bound, self.error_scales(&oracle, &wanted)),
        };
        assert_eq!(values.len(), wanted.len());
        for (number, (&got, &want)) in values.iter().zip(&wanted).enumerate() {
            let slack = scales
                .as_ref()
                .map_or(0.0, |scales| bound * scales[number].abs() + data::last_place(dtype, want));
            // Results on either side of nodata have both been moved off it.
            let nodata = self.problem.op.get_nodata().map(|value| value.to_f64()).filter(|_| slack > 0.0);
            let is_astride = nodata.is_some_and(|value| got.min(want) < value && value < got.max(want));
            let slack = slack + if is_astride { data::last_place(dtype, want) } else { 0.0 };
            let agrees = got == want
                || (got.is_nan() && want.is_nan())
                || (want.is_finite() && (got - want).abs() <= slack);
            assert!(agrees, "{kernels}: element {number} is {got}, not {want}: {}", self.describe());
        }
        let wrong = indices
            .into_iter()
            .flatten()
            .zip(want.indices.iter().flatten())
            .enumerate()
            .find(|(_, (got, want))| got != want);
        assert_eq!(
            (indices.is_some(), wrong),
            (want.indices.is_some(), None),
            "{kernels}: {}",
            self.describe()
        );
    }

    /// How far each variance or deviation may be out, in the output's own units.
    fn spread_errors(&self, oracle: &Pooler) -> Vec<f64> {
        let mut plain = json!(self.problem.op);
        (plain["reduce"], plain["outputType"]) = (json!("std"), json!("f64"));
        (plain["clamp"], plain["outputQuantization"]) = (Value::Null, Value::Null);
        let deviations =
            self.run(oracle, &serde_json::from_value(plain).unwrap(), &self.unpooled.1, &self.pooled.1);
        let (output, is_wide) = (self.job.output(), self.unpooled.0.dtype().size() == 8);
        let (share, floats) = if is_wide { (1e-9, DType::F64) } else { (1e-4, DType::F32) };
        let step = output.quantization().map_or(1.0, |it| it.scale().into());
        let error = |(deviation, largest): (f64, f64)| {
            let error = share * deviation + 4.0 * data::last_place(floats, largest);
            let is_root = self.problem.op.get_reduce() == Reduce::Std;
            (if is_root { error } else { error * (2.0 * deviation + error) }).max(0.0) / step
        };
        data::values(&deviations.values)
            .into_iter()
            .zip(self.of_magnitudes(oracle, "max"))
            .map(error)
            .collect()
    }

    /// This reduction of the magnitudes of the input's real values, in the same windows.
    fn of_magnitudes(&self, oracle: &Pooler, reduce: &str) -> Vec<f64> {
        let (info, mut plain) = (&self.unpooled.0, json!(self.problem.op));
        plain["reduce"] = json!(reduce);
        ["ddof", "minCount", "outputType", "outputQuantization"]
            .iter()
            .for_each(|&key| plain[key] = Value::Null);
        let (scale, zero) =
            info.quantization().map_or((1.0, 0.0), |it| (it.scale().into(), it.zero_point().into()));
        let nodata = self.problem.op.get_nodata().map(|value| value.to_f64());
        let stored =
            self.unpooled.1.chunks(info.dtype().size()).map(|bytes| data::decode(info.dtype(), bytes));
        let reals: Vec<f64> =
            stored.map(|it| if Some(it) == nodata { f64::NAN } else { scale * (it - zero).abs() }).collect();
        (plain["clamp"], plain["nodata"], plain["nan"]) = (Value::Null, Value::Null, json!("ignore"));
        if let Some(constant) = plain["border"]["constant"].as_f64() {
            plain["border"]["constant"] = json!(constant.abs() + scale);
        }
        let floats =
            TensorInfo::new(DType::F64, info.shape()).with_strides(info.strides()).with_offset(info.offset());
        let (input, floats) =
            (self.input(), TensorView::from_bytes(bytemuck::cast_slice(&reals), floats).unwrap());
        let floats =
            input.weights().into_iter().fold(floats, |view, weights| view.with_weights(weights).unwrap());
        data::values(&oracle.run_blocking(&serde_json::from_value(plain).unwrap(), floats).unwrap().values)
    }

    /// What each element's error is measured against, or `None` if the result must be exact.
    fn error_scales(&self, oracle: &Pooler, wanted: &[f64]) -> Option<Vec<f64>> {
        let Problem { op, direction, input, .. } = self.problem;
        let (mut plain, output) = (json!(op), self.job.output());
        let adds = matches!(plain["reduce"].as_str(), Some("avg" | "sum"));
        let unchanged = input.quantization() == output.quantization();
        match direction {
            Direction::Unpool => None,
            Direction::Forward if self.problem.is_quantile() => match output.dtype().is_float() {
                true => Some(self.of_magnitudes(oracle, "max")),
                false => Some(vec![0.0; wanted.len()]),
            },
            Direction::Forward if !input.dtype().is_float() => match output.dtype() {
                // Products are rounded, so their sum has a float's bound.
                DType::F32 | DType::F64 if adds && self.has_fractions() => {
                    Some(self.of_magnitudes(oracle, &op.get_reduce().to_string()))
                }
                DType::F32 | DType::F64 => Some(wanted.iter().map(|value| value.abs()).collect()),
                _ if adds && self.has_fractions() => Some(vec![0.0; wanted.len()]),
                _ if unchanged && (adds || self.problem.is_exact()) => None,
                // Norms of wide integers are made in floats.
                dtype if dtype.size() >= 4 => Some(wanted.to_vec()),
                _ => Some(vec![0.0; wanted.len()]),
            },
            Direction::Forward if self.problem.is_exact() => None,
            Direction::Forward => {
                (plain["clamp"], plain["outputType"]) = (Value::Null, json!("f32"));
                let magnitudes = data::magnitudes(input.dtype(), &self.unpooled.1, op.get_nodata());
                if let Some(constant) = plain["border"]["constant"].as_f64() {
                    plain["border"]["constant"] = json!(constant.abs());
                }
                let op = serde_json::from_value(plain).unwrap();
                Some(data::values(&self.run(oracle, &op, &magnitudes, &self.pooled.1).values))
            }
            Direction::Backward | Direction::BackwardSaved => {
                let magnitudes = data::magnitudes(self.pooled.0.dtype(), &self.pooled.1, None);
                // No tap's share of a norm's gradient is above the whole of it.
                if self.problem.is_norm() {
                    (plain["reduce"], plain["divisor"]) = (json!("sum"), Value::Null);
                }
                let op = &serde_json::from_value(plain).unwrap();
                Some(data::values(&self.run(oracle, op, &self.unpooled.1, &magnitudes).values))
            }
        }
    }
}
