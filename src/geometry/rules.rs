//! The combinations of options, types and shapes that are refused.

use super::{Axis, Places};
use crate::descriptor::Combine;
use crate::{
    Border, DType, Divisor, Error, Indices, Layout, NO_INDEX, Padding, PerAxis, Pool, Reduce, Result, Scalar,
    TensorInfo, Window,
};

fn refuse(key: &str, reason: String) -> Result<()> {
    Err(Error::descriptor(key, reason))
}

/// The rules that hold whatever the tensor.
pub fn check_options(op: &Pool) -> Result<()> {
    let reduce = op.reduce;
    if let Reduce::Lp(power) = reduce
        && !(power >= 1.0 && power.is_finite())
    {
        return refuse("reduce", format!("lp needs a finite p of at least 1, not {power}"));
    }
    if let Reduce::Quantile(share) = reduce
        && !(0.0..=1.0).contains(&share)
    {
        return refuse("reduce", format!("a quantile is from 0 to 1, not {share}"));
    }
    check_statistics(op)?;
    if !matches!(op.window, Window::Sliding(_)) {
        let given = [
            ("stride", op.stride.is_some()),
            ("dilation", op.dilation.is_some()),
            ("padding", op.padding.is_some()),
            ("rounding", op.rounding.is_some()),
            ("border", op.border.is_some()),
            ("footprint", op.footprint.is_some()),
        ];
        let keys: Vec<_> = given.iter().filter(|(_, given)| *given).map(|(key, _)| *key).collect();
        if let Some(first) = keys.first() {
            let kind = match op.window {
                Window::Global => "global",
                Window::Area(_) => "an area",
                _ => "adaptive",
            };
            return refuse(
                first,
                format!("the window is {kind}, and only a sliding one takes {}", keys.join(" or ")),
            );
        }
    }
    if let Some(Padding::Explicit(PerAxis::All([before, after]))) = op.padding
        && before != after
    {
        return refuse(
            "padding",
            format!("uneven padding such as [{before}, {after}] is given for each axis"),
        );
    }
    if op.divisor.is_some() && !reduce.divides() {
        return refuse("divisor", format!("only avg and rms divide, and reduce is {reduce}"));
    }
    if op.divisor == Some(Divisor::Fixed(0)) {
        return Err(Error::descriptor("divisor", "0 must be at least 1").with_value(0).with_limit(1));
    }
    if op.indices.is_some() && !reduce.selects() {
        return refuse("indices", format!("only max and min have a winning tap, and reduce is {reduce}"));
    }
    if op.indices.is_some() && op.border.is_some() {
        return refuse("border", "a tap in the border has no index, so it can't go with indices".into());
    }
    if op.indices.is_some() && (op.footprint.is_some() || op.min_count.is_some()) {
        let key = if op.footprint.is_some() { "footprint" } else { "minCount" };
        return refuse(key, "it can't go with indices".into());
    }
    if op.nodata.is_some() && op.output_quantization.is_some() {
        let reason = "it is a stored value, which outputQuantization would give another meaning";
        return refuse("nodata", reason.into());
    }
    if let Some(clamp) = op.clamp {
        let [low, high] = clamp.0.map(|bound| bound.to_f64());
        if !(low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY) {
            let [low, high] = clamp.0;
            return refuse("clamp", format!("no finite value lies from {low} to {high}"));
        }
    }
    if let Some(quantization) = op.output_quantization {
        // The input's type isn't known here, but any valid zero point fits one of these two types.
        let check = |dtype| quantization.check(dtype, &|why| Error::descriptor("outputQuantization", why));
        check(if quantization.zero_point() < 0 { DType::I16 } else { DType::U16 })?;
    }
    match op.output_type {
        Some(dtype) if dtype.is_float() && op.output_quantization.is_some() => refuse(
            "outputQuantization",
            format!("outputType {dtype} gives real values, which aren't quantised"),
        ),
        _ => Ok(()),
    }
}

/// The rules of morphology, of variances and of `minCount`.
fn check_statistics(op: &Pool) -> Result<()> {
    let (reduce, is_spread) = (op.reduce, matches!(op.reduce.combine(), Combine::Spread { .. }));
    if reduce.is_morphology() {
        op.check_keeps_size(reduce)?;
    }
    let no_shares = "takes no share of a tap; use an adaptive window";
    match op.ddof {
        Some(_) if !is_spread => refuse("ddof", format!("it is for var and std, and reduce is {reduce}")),
        Some(ddof @ 2..) => {
            Err(Error::descriptor("ddof", format!("{ddof} must be 0 or 1")).with_value(ddof).with_limit(1))
        }
        _ if op.min_count.is_some() && reduce.is_morphology() => {
            refuse("minCount", format!("{reduce} has several windows; give it to the steps of a chain"))
        }
        _ if !matches!(op.window, Window::Area(_)) => Ok(()),
        _ if is_spread => refuse("window", format!("it is an area, and {reduce} {no_shares}")),
        _ if op.min_count.is_some() => {
            refuse("minCount", format!("the window is an area, and it {no_shares}"))
        }
        _ => Ok(()),
    }
}

/// The rules that depend on the result's type.
pub fn check_result(op: &Pool, dtype: DType) -> Result<()> {
    if op.min_count.is_some_and(|least| least > 0) && op.nodata.is_none() && !dtype.is_float() {
        let reason = format!(
            "a {dtype} result can't be NaN, so it needs a nodata for too few taps, or an outputType of f32"
        );
        return refuse("minCount", reason);
    }
    Ok(())
}

/// A mean of taps that don't all count alike is divided by their weight.
pub fn check_divisor(op: &Pool, input: &TensorInfo) -> Result<()> {
    let cause = match op.window {
        _ if op.divisor.unwrap_or_default() == Divisor::Valid => return Ok(()),
        Window::Area(_) => "an area window",
        _ if op.footprint.is_some() => "a footprint",
        _ if input.weights().is_some() => "weights, such as a mask or alpha",
        _ => return Ok(()),
    };
    refuse("divisor", format!("it can only be \"valid\" with {cause}; a constant border counts the padding"))
}

/// The rules that depend on the input's type.
pub fn check_type(op: &Pool, dtype: DType) -> Result<()> {
    if op.reduce == Reduce::Mode && dtype.is_float() {
        return refuse("reduce", format!("mode is for integers, such as labels, and the tensor is {dtype}"));
    }
    if let Some(Border::Constant(value)) = op.border
        && value.is_nan()
        && !dtype.is_float()
    {
        return refuse("border", format!("its constant is NaN, which {dtype} can't hold"));
    }
    op.nodata.into_iter().try_for_each(|value| check_nodata(value, dtype))?;
    if let Some([low, high]) = op.clamp.map(|clamp| clamp.0.map(|bound| bound.to_f64() as f32))
        && !dtype.is_wide()
        && (low == f32::INFINITY || high == f32::NEG_INFINITY)
    {
        return refuse("clamp", format!("no finite value lies from {low} to {high}"));
    }
    Ok(())
}

pub fn check_nodata(value: Scalar, dtype: DType) -> Result<()> {
    let nearest = dtype.value(dtype.nearest(value));
    // An f32 is often written with just enough digits to name it, as -3.4028235e38 is.
    let has_its_digits = || (nearest.to_f64() as f32).to_string() == value.to_f64().to_string();
    let names_it = || dtype == DType::F32 && has_its_digits();
    if nearest != value && !names_it() {
        return refuse("nodata", format!("{dtype} can't hold {value}; its nearest value is {nearest}"));
    }
    Ok(())
}

/// The spatial sizes of a shape, outermost first.
pub fn spatial_sizes(shape: &[usize], layout: Layout) -> Result<Vec<u32>> {
    Ok(Places::of_layout(layout, shape)?.spatial_sizes(shape)?.into_iter().rev().collect())
}

/// Every index must be below [`NO_INDEX`].
pub fn check_indices(indices: Indices, axes: &[Axis; 3], shape: &[usize], places: &Places) -> Result<()> {
    let factors = match indices {
        Indices::Window | Indices::WindowColumnMajor => axes.map(|axis| axis.taps as usize).to_vec(),
        Indices::Plane => places.pooled.iter().map(|&axis| shape[axis]).collect(),
        _ if !places.has_layout => {
            return refuse(
                "indices",
                format!("\"{indices}\" counts a batch and channels, so it needs a layout"),
            );
        }
        Indices::Image => shape[1..].to_vec(),
        Indices::Tensor | Indices::TensorColumnMajor => shape.to_vec(),
    };
    let count = factors.iter().fold(1_i64, |count, &factor| count.saturating_mul(factor as i64));
    if count > NO_INDEX.into() {
        let reason = format!(
            "\"{indices}\" numbers {count} places for this window and shape {shape:?}, more than a u32 holds"
        );
        return Err(Error::descriptor("indices", reason).with_value(count).with_limit(NO_INDEX));
    }
    Ok(())
}

pub fn check_backward(op: &Pool, input: &TensorInfo) -> Result<()> {
    if !op.reduce.has_backward() {
        return refuse("reduce", format!("{} has no backward pass", op.reduce));
    }
    if !input.dtype().is_float() {
        return Err(Error::tensor("dtype", format!("backward needs a float tensor, not {}", input.dtype())));
    }
    if input.weights().is_some() {
        return Err(Error::tensor("weights", "backward doesn't take them"));
    }
    if matches!(op.window, Window::Area(_)) && op.reduce.takes_shares() {
        return refuse(
            "window",
            format!("{} has no backward pass through an area; use an adaptive window", op.reduce),
        );
    }
    if op.output_type == Some(DType::F64) && input.dtype() != DType::F64 {
        return refuse("outputType", format!("backward can't take a gradient of f64 to {}", input.dtype()));
    }
    if op.clamp.is_some() {
        return refuse("clamp", "backward doesn't go through a clamp; mask the gradient first".into());
    }
    if op.footprint.is_some() || op.min_count.is_some() {
        return refuse(
            if op.footprint.is_some() { "footprint" } else { "minCount" },
            "backward doesn't take it".into(),
        );
    }
    if op.nodata.is_some() {
        return refuse("nodata", "backward doesn't take it; mark the gaps with NaN, and ignore those".into());
    }
    if op.border.is_some() {
        return refuse("border", "backward doesn't go through a border; pad the input first".into());
    }
    Ok(())
}

pub fn check_unpool(op: &Pool) -> Result<()> {
    if op.indices.is_none() {
        return refuse(
            "indices",
            "unpool needs to know how the indices are numbered, such as \"plane\"".into(),
        );
    }
    let converts = [
        ("clamp", op.clamp.is_some()),
        ("outputQuantization", op.output_quantization.is_some()),
        ("outputType", op.output_type.is_some()),
    ];
    match converts.iter().find(|(_, given)| *given) {
        Some((key, _)) => refuse(key, "unpool moves values without changing them".into()),
        None => Ok(()),
    }
}

/// `given` must be `wanted`, apart from where it lies in its buffer.
pub fn check_matches(what: &str, given: &TensorInfo, wanted: &TensorInfo) -> Result<()> {
    given.validate()?;
    if given.weights().is_some() {
        return Err(Error::tensor("weights", format!("the {what} takes none")));
    }
    if given.shape() != wanted.shape() {
        let reason =
            format!("the {what} has shape {:?}, but the operation's is {:?}", given.shape(), wanted.shape());
        return Err(Error::tensor("shape", reason));
    }
    if given.dtype() != wanted.dtype() {
        let reason = format!("the {what} is {}, but the operation's is {}", given.dtype(), wanted.dtype());
        return Err(Error::tensor("dtype", reason));
    }
    if given.quantization().is_some_and(|given| given != wanted.quantization().unwrap_or_default()) {
        let reason =
            format!("the {what}'s differs from the operation's; set the descriptor's outputQuantization");
        return Err(Error::tensor("quantization", reason));
    }
    Ok(())
}
