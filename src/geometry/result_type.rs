//! The type and the quantisation of a pooling's result.

use crate::descriptor::Combine;
use crate::{DType, Error, Pool, Quantization, Reduce, Result, TensorInfo};

/// The dense tensor of this `shape` that `input` pools to, with at most this many `taps` in a window.
pub fn pooled_tensor(op: &Pool, input: &TensorInfo, shape: &[usize], taps: u64) -> Result<TensorInfo> {
    let (usual, subtracts) =
        (usual_type(op, input, taps), matches!(op.reduce.combine(), Combine::Difference { .. }));
    let named = op.output_type.filter(|&named| named != usual);
    let dtype = named.map_or(Ok(usual), |named| checked(named, input.dtype()))?;
    // A difference counts from zero, whatever the input does.
    let kept =
        input.quantization().map(|own| if subtracts { Quantization::new(own.scale(), 0) } else { own });
    let mut pooled = TensorInfo::new(dtype, shape).with_convention(input.convention().clone());
    let quantization = match op.output_quantization {
        Some(quantization) => Some(("outputQuantization", quantization)),
        None => kept.filter(|_| !dtype.is_float()).map(|kept| ("outputType", kept)),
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
    let Some((low, high)) = dtype.integer_range() else { return dtype };
    match op.reduce {
        Reduce::Gradient | Reduce::Tophat | Reduce::Blackhat if op.output_quantization.is_none() => {
            of_differences(op, dtype)
        }
        _ if !is_plain => dtype,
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
        Reduce::L2 | Reduce::Lp(_) | Reduce::Var | Reduce::Std if dtype.size() == 8 => DType::F64,
        Reduce::L2 | Reduce::Lp(_) | Reduce::Var | Reduce::Std => DType::F32,
        Reduce::Max
        | Reduce::Min
        | Reduce::Avg
        | Reduce::Rms
        | Reduce::Median
        | Reduce::Mode
        | Reduce::Quantile(_) => dtype,
        Reduce::Open | Reduce::Close | Reduce::Gradient | Reduce::Tophat | Reduce::Blackhat => dtype,
    }
}

/// The least type that holds every difference of these integers, and the nodata.
fn of_differences(op: &Pool, dtype: DType) -> DType {
    let [unsigned, wider] = match dtype {
        DType::I8 => [DType::U8, DType::I16],
        DType::I16 => [DType::U16, DType::I32],
        DType::I32 => [DType::U32, DType::I64],
        DType::I64 => [DType::U64, DType::F64],
        unsigned => return unsigned,
    };
    if op.nodata.is_some_and(|value| value.to_f64() < 0.0) { wider } else { unsigned }
}

pub fn checked(named: DType, input: DType) -> Result<DType> {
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
