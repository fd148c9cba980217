//! The type and the quantisation of a pooling's result.

use crate::{DType, Error, Pool, Reduce, Result, TensorInfo};

/// The dense tensor of this `shape` that `input` pools to, with at most this many `taps` in a window.
pub fn pooled_tensor(op: &Pool, input: &TensorInfo, shape: &[usize], taps: u64) -> Result<TensorInfo> {
    let dtype =
        op.output_type.map_or(Ok(usual_type(op, input, taps)), |named| checked(named, input.dtype()))?;
    let mut pooled = TensorInfo::new(dtype, shape).with_convention(input.convention().clone());
    let quantization = match op.output_quantization {
        Some(quantization) => Some(("outputQuantization", quantization)),
        None => input.quantization().filter(|_| !dtype.is_float()).map(|kept| ("outputType", kept)),
    };
    if let Some((key, quantization)) = quantization {
        quantization.check(dtype, &|why| {
            Error::descriptor(key, format!("a quantisation doesn't suit the result: {why}"))
        })?;
        pooled = pooled.with_quantization(quantization);
    }
    if pooled.validate().is_err() {
        let reason =
            format!("this window and padding give an output of shape {shape:?}, more than 2^56 elements");
        return Err(Error::descriptor("window", reason));
    }
    Ok(pooled)
}

/// The input's type, unless the results of plain integers outgrow it.
fn usual_type(op: &Pool, input: &TensorInfo, taps: u64) -> DType {
    let dtype = input.dtype();
    let is_plain = input.quantization().is_none() && op.output_quantization.is_none();
    let Some((low, high)) = dtype.integer_range().filter(|_| is_plain) else { return dtype };
    match op.reduce {
        Reduce::Sum => {
            let heaviest = match input.weights().map(TensorInfo::dtype) {
                None => 1,
                Some(DType::U8) => u8::MAX.into(),
                Some(_) => u64::MAX,
            };
            let most = i128::from(taps.saturating_mul(heaviest).min(1 << 40));
            let [word, long] = if low < 0 { [DType::I32, DType::I64] } else { [DType::U32, DType::U64] };
            let holds = |(lowest, highest)| lowest <= most * low && most * high <= highest;
            if !dtype.is_wide() && word.integer_range().is_some_and(holds) { word } else { long }
        }
        Reduce::L2 | Reduce::Lp(_) if dtype.size() == 8 => DType::F64,
        Reduce::L2 | Reduce::Lp(_) => DType::F32,
        Reduce::Max | Reduce::Min | Reduce::Avg | Reduce::Rms | Reduce::Median | Reduce::Mode => dtype,
    }
}

fn checked(named: DType, input: DType) -> Result<DType> {
    let is_wider = match (named.integer_range(), input.integer_range()) {
        (Some((low, high)), Some((own_low, own_high))) => (low < 0) == (own_low < 0) && high > own_high,
        _ => false,
    };
    if matches!(named, DType::F32 | DType::F64) || named == input || is_wider {
        return Ok(named);
    }
    let others = match input {
        DType::F32 | DType::F64 => " or f64".into(),
        _ if input.is_float() => format!(", f64 or the input's {input}"),
        _ => format!(", f64, the input's {input} or a wider integer of its sign"),
    };
    Err(Error::descriptor("outputType", format!("it can be f32{others}, but not {named}")))
}
