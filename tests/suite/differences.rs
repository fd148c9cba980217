//! Each row of "Where this library knowingly differs" in `docs/frameworks.md`. The other system's
//! side of a row is its recorded answer, and ours is checked on every back end.

use std::sync::LazyLock;

use serde_json::{Value, json};
use wgpu_pooling::frameworks::{Onnx, PyTorch, WebNn};
use wgpu_pooling::{
    DType, Divisor, Job, NO_INDEX, Nan, Output, Pool, Pooler, Quantization, Reduce, Result, TensorInfo,
    TensorView,
};

use crate::support::{data, poolers};

const NAN: f64 = f64::NAN;

/// A question that another system was asked, and its answer or its refusal.
#[derive(Clone)]
struct Record(Value);

fn record(name: &str) -> Record {
    static ALL: LazyLock<Value> =
        LazyLock::new(|| serde_json::from_str(include_str!("../cases/differences.json")).unwrap());
    Record(ALL.get(name).unwrap_or_else(|| panic!("\"{name}\" was never recorded")).clone())
}

fn numbers(array: &Value) -> Vec<f64> {
    let number = |value: &Value| value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap());
    array["values"].as_array().unwrap().iter().map(number).collect()
}

/// The values and the indices that every back end gives.
fn everywhere(call: impl Fn(&Pooler) -> Result<Output>) -> (Vec<f64>, Vec<u32>) {
    let outputs = poolers().into_iter().map(|pooler| call(&pooler).unwrap());
    let answers: Vec<_> =
        outputs.map(|output| (data::values(&output.values), output.indices.unwrap_or_default())).collect();
    for (values, indices) in &answers {
        same(values, &answers[0].0);
        assert_eq!(*indices, answers[0].1);
    }
    answers[0].clone()
}

/// Compares to five decimal places, with NaN equal to itself.
#[track_caller]
fn same(got: &[f64], want: &[f64]) {
    let agrees = |(a, b): (&f64, &f64)| a == b || (a - b).abs() < 1e-5 || (a.is_nan() && b.is_nan());
    assert!(got.len() == want.len() && got.iter().zip(want).all(agrees), "{got:?}, not {want:?}");
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "\"{message}\" doesn't name {cause}");
}

impl Record {
    fn theirs(&self, output: usize) -> Vec<f64> {
        numbers(&self.0["outputs"][output])
    }

    fn refusal(&self) -> &str {
        self.0["refusal"].as_str().unwrap()
    }

    fn shape(&self) -> Vec<usize> {
        serde_json::from_value(self.0["inputs"][0]["shape"].clone()).unwrap()
    }

    fn input(&self) -> Vec<f32> {
        numbers(&self.0["inputs"][0]).into_iter().map(|value| value as f32).collect()
    }

    /// The same question with one parameter changed.
    fn with(mut self, key: &str, value: Value) -> Self {
        self.0["parameters"][key] = value;
        self
    }

    fn pool(&self) -> Result<Pool> {
        let (parameters, shape) = (self.0["parameters"].clone(), self.shape());
        let op = match self.0["source"].as_str().unwrap().starts_with("PyTorch") {
            true => PyTorch::from_json(&parameters.to_string()).unwrap().to_pool(&shape)?,
            false => Onnx::from_json(&parameters.to_string()).unwrap().to_pool(&shape)?,
        };
        op.output_shape(&shape).map(|_| op)
    }

    fn run(&self, op: &Pool) -> (Vec<f64>, Vec<u32>) {
        let input = self.input();
        everywhere(|pooler| pooler.run_blocking(op, TensorView::new(&input, self.shape())?))
    }

    fn ours(&self) -> (Vec<f64>, Vec<u32>) {
        self.run(&self.pool().unwrap())
    }

    fn max_unpool(&self) -> Result<(Pool, Vec<usize>)> {
        Onnx::from_json(&self.0["parameters"].to_string()).unwrap().to_unpool(&self.shape())
    }

    fn unpool(&self, (op, shape): (Pool, Vec<usize>)) -> Vec<f64> {
        let (values, indices) = (self.input(), numbers(&self.0["inputs"][1]));
        let indices: Vec<_> = indices.into_iter().map(|index| index as u32).collect();
        everywhere(|pooler| {
            pooler.unpool_blocking(&op, TensorView::new(&values, self.shape())?, &indices, &shape)
        })
        .0
    }
}

#[test]
fn an_input_with_no_batch_axis_is_refused() {
    let unbatched = record("no batch axis");
    same(&unbatched.theirs(0), &[2.0, 4.0]);
    refused(unbatched.pool(), "batch axis");
}

#[test]
fn more_than_three_spatial_axes_are_refused() {
    let evaluated = record("four spatial axes, reference");
    same(&evaluated.theirs(0), &[15.0]);
    assert!(record("four spatial axes, runtime").refusal().contains("Unsupported"));
    refused(evaluated.pool(), "spatial");
}

#[test]
fn padding_may_be_wider_than_half_the_window() {
    let wide = record("wide padding");
    assert!(wide.refusal().contains("at most half"));
    same(&wide.ours().0, &[1.0, 4.0, 5.0]);
}

#[test]
fn valid_padding_ignores_ceil_mode() {
    let run = record("VALID with ceil_mode, runtime");
    same(&run.ours().0, &[2.0, 4.0]);
    same(&record("VALID with ceil_mode, reference").theirs(0), &[2.0, 4.0]);
    same(&run.theirs(0), &[2.0, 4.0, 5.0]);
    same(&run.clone().with("auto_pad", json!("NOTSET")).ours().0, &run.theirs(0));
}

#[test]
fn same_padding_is_never_negative() {
    let [mean, max] = ["mean", "max"].map(|op| record(&format!("SAME_UPPER with a long stride, {op}")));
    same(&mean.theirs(0), &[2.0, 6.0]);
    assert!(max.refusal().contains("non-negative"));
    same(&mean.ours().0, &[1.0, 5.0]);
    same(&max.ours().0, &[1.0, 5.0]);
}

#[test]
fn same_padding_allows_for_dilation() {
    let run = record("SAME_UPPER with dilation, runtime");
    same(&run.ours().0, &record("SAME_UPPER with dilation, reference").theirs(0));
    assert_eq!((run.ours().0.len(), run.theirs(0).len()), (8, 6));
    let explicit = run.clone().with("auto_pad", json!("NOTSET")).with("pads", json!([1, 1]));
    same(&explicit.ours().0, &run.theirs(0));
}

#[test]
fn taps_past_the_padding_are_not_counted() {
    let stored = record("overhang, stored");
    same(&stored.ours().0, &record("overhang, run").theirs(0));
    assert!((stored.ours().0[1] - stored.theirs(0)[1]).abs() > 0.01);
    same(&stored.run(&stored.pool().unwrap().divisor(Divisor::Full)).0, &stored.theirs(0));
}

#[test]
fn webnn_output_sizes_keep_the_padding() {
    let options = json!({"op": "maxPool2d", "windowDimensions": [1, 2], "strides": [1, 2],
                         "padding": [0, 0, 1, 0], "outputSizes": [1, 3]});
    let op = WebNn::from_json(&options.to_string()).unwrap().to_pool(&[1, 1, 1, 5]).unwrap();
    let line = TensorView::new(&[1.0_f32, 2.0, 3.0, 4.0, 5.0], [1, 1, 1, 5]).unwrap();
    // With the padding set to zero, it would be [2, 4, 5].
    same(&everywhere(|pooler| pooler.run_blocking(&op, &line)).0, &[1.0, 3.0, 5.0]);
}

#[test]
fn a_nan_wins_wherever_it_is() {
    let nans = record("NaN in a max");
    same(&nans.theirs(0), &[NAN, 1.0]);
    same(&nans.ours().0, &[NAN, NAN]);
    same(&nans.run(&nans.pool().unwrap().nan(Nan::Ignore)).0, &[1.0, 1.0]);
}

#[test]
fn an_empty_window_gives_zero_and_no_index() {
    for (system, value, index) in [("PyTorch", f64::NEG_INFINITY, 2.0), ("ONNX", f32::MIN.into(), -1.0)] {
        let empty = record(&format!("empty window, {system}"));
        assert_eq!((empty.theirs(0), empty.theirs(1)), (vec![value], vec![index]));
        assert_eq!(empty.ours(), (vec![0.0], vec![NO_INDEX]));
    }
}

#[test]
fn a_norm_is_of_magnitudes() {
    let negative = record("norm of negative values");
    same(&negative.theirs(0), &[-1.0, 5.0]);
    same(&negative.ours().0, &[5.0, 5.0]);
}

#[test]
fn a_partial_window_is_not_scaled_up() {
    let partial = record("norm of a partial window");
    same(&partial.theirs(0), &[3.0, 7.0, 10.0]);
    same(&partial.ours().0, &[3.0, 7.0, 5.0]);
}

#[test]
fn a_power_below_one_is_refused() {
    let low = record("power below 1");
    same(&low.theirs(0), &[9.0, 49.0]);
    refused(low.pool(), "at least 1");
}

#[test]
fn an_infinite_power_is_refused_and_is_the_max_of_magnitudes() {
    let infinite = record("infinite power");
    refused(Pool::new(Reduce::Lp(f64::INFINITY), 2).output_shape(&infinite.shape()), "finite");
    same(&infinite.theirs(0), &[3.0, 4.0]);
    same(&infinite.run(&Pool::max(2)).0, &[2.0, 4.0]);
    let magnitudes: Vec<_> = infinite.input().into_iter().map(f32::abs).collect();
    let view = TensorView::new(&magnitudes, infinite.shape()).unwrap();
    same(&everywhere(|pooler| pooler.run_blocking(&Pool::max(2), &view)).0, &infinite.theirs(0));
}

#[test]
fn an_integer_mean_rounds_the_stored_values_halves_up() {
    let mean = record("integer mean");
    assert_eq!(mean.0["quantization"]["zeroPoint"], 128);
    let bytes: Vec<_> = mean.input().into_iter().map(|value| value as u8).collect();
    let info = TensorInfo::new(DType::U8, mean.shape()).with_quantization(Quantization::new(1.0, 128));
    let (op, view) = (mean.pool().unwrap(), TensorView::from_bytes(&bytes, info).unwrap());
    same(&mean.theirs(0), &[126.0, 128.0]);
    same(&everywhere(|pooler| pooler.run_blocking(&op, &view)).0, &[127.0, 129.0]);
}

#[test]
fn a_float_sum_keeps_its_own_bound() {
    let sum = record("float sum");
    let (input, exact) = (sum.input(), (2_f64.powi(24) + 63.0) / 64.0);
    // PyTorch adds in order, so each 1 is lost beside 2^24.
    assert_eq!(sum.theirs(0), [2_f64.powi(18)]);
    for pooler in poolers() {
        let view = TensorView::new(&input, sum.shape()).unwrap();
        let ours = data::values(&pooler.run_blocking(&sum.pool().unwrap(), view).unwrap().values)[0];
        assert!((ours - exact).abs() <= 1e-5 * exact, "{}: {ours}", pooler.backend());
    }
}

#[test]
fn an_index_has_32_bits() {
    for system in ["PyTorch", "ONNX"] {
        let indexed = record(&format!("index type, {system}"));
        assert_eq!(indexed.0["outputs"][1]["dtype"], "int64");
        same(&indexed.ours().1.into_iter().map(f64::from).collect::<Vec<_>>(), &indexed.theirs(1));
    }
    let huge = TensorInfo::new(DType::U8, [1, 1, 1 << 16, 1 << 17]);
    refused(Job::forward(&Pool::argmax(2), &huge), "ind");
}

#[test]
fn a_nan_has_the_index_of_the_first() {
    let nans = record("index of a NaN");
    assert_eq!((nans.ours().1, nans.theirs(1)), (vec![0], vec![2.0]));
}

#[test]
fn the_shape_to_unpool_into_is_given_or_inferred_as_onnx_does() {
    let torch = record("inferred shape, PyTorch");
    same(&torch.unpool((Pool::argmax(2), vec![1, 1, 4])), &torch.theirs(0));
    same(&torch.unpool((Pool::argmax(2), vec![1, 1, 5])), &[0.0, 5.0, 6.0, 0.0, 0.0]);
    let onnx = record("inferred shape, ONNX");
    same(&onnx.unpool(onnx.max_unpool().unwrap()), &onnx.theirs(0));
}

#[test]
fn an_index_outside_its_window_is_ignored() {
    let (torch, onnx) = (record("stray index, PyTorch"), record("stray index, ONNX"));
    for (stray, undone) in [(&torch, (Pool::argmax(2), vec![1, 1, 4])), (&onnx, onnx.max_unpool().unwrap())] {
        same(&stray.theirs(0), &[6.0, 0.0, 0.0, 5.0]);
        same(&stray.unpool(undone), &[0.0; 4]);
    }
}

#[test]
fn a_larger_shape_is_indexed_into_and_must_pool_to_the_values() {
    let larger = record("larger shape that pools to the values");
    same(&larger.unpool(larger.max_unpool().unwrap()), &larger.theirs(0));
    let unrelated = record("larger shape that doesn't");
    assert_eq!(unrelated.theirs(0).len(), 16);
    refused(unrelated.max_unpool(), "output_shape");
}
