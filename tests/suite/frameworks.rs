//! Each framework's parameters, and the descriptors that they stand for.

use wgpu_pooling::frameworks::{
    AutoPad, Onnx, OnnxOp, PyTorch, PyTorchOp, WebNn, WebNnLayout, WebNnOp, WebNnRounding,
};
use wgpu_pooling::{Pool, Result};

const SHAPE: [usize; 4] = [1, 3, 7, 10];

/// A framework always names a layout, so that its descriptor means the same for an array.
fn with_layout(json: &str) -> String {
    let pool = Pool::from_json(json).unwrap();
    pool.clone().layout(pool.get_layout()).to_json()
}

#[track_caller]
fn expect(pool: Result<Pool>, json: &str) {
    assert_eq!(pool.unwrap().to_json(), with_layout(json));
}

#[test]
fn pytorch_strides_by_the_window_and_counts_padding() {
    let torch = |op| PyTorch::new(op).kernel_size([3, 2]);
    expect(
        torch(PyTorchOp::AvgPool2d).padding(1).to_pool(&SHAPE),
        r#"{"reduce":"avg","window":[3,2],"padding":1,"divisor":"padded"}"#,
    );
    expect(
        torch(PyTorchOp::AvgPool2d).count_include_pad(false).to_pool(&SHAPE),
        r#"{"reduce":"avg","window":[3,2],"divisor":"valid"}"#,
    );
    expect(
        torch(PyTorchOp::AvgPool2d).divisor_override(5).to_pool(&SHAPE),
        r#"{"reduce":"avg","window":[3,2],"divisor":5}"#,
    );
    expect(
        torch(PyTorchOp::MaxPool2d)
            .stride([2])
            .dilation([1, 2])
            .ceil_mode(true)
            .return_indices(true)
            .to_pool(&SHAPE),
        r#"{"reduce":"max","window":[3,2],"stride":2,"dilation":[1,2],"rounding":"ceil","indices":"plane"}"#,
    );
    expect(
        torch(PyTorchOp::LpPool2d).norm_type(3.0).to_pool(&SHAPE),
        r#"{"reduce":{"lp":3.0},"window":[3,2]}"#,
    );
    expect(
        PyTorch::new(PyTorchOp::AdaptiveAvgPool2d).output_size([None, Some(4)]).to_pool(&SHAPE),
        r#"{"reduce":"avg","window":{"adaptive":[7,4]}}"#,
    );
    expect(
        PyTorch::new(PyTorchOp::AdaptiveMaxPool1d).output_size(2).to_pool(&[1, 1, 9]),
        r#"{"reduce":"max","window":{"adaptive":[2]}}"#,
    );
}

#[test]
fn onnx_strides_by_one_and_lists_beginnings_before_ends() {
    let onnx = |op| Onnx::new(op).kernel_shape([3, 2]);
    expect(
        onnx(OnnxOp::AveragePool).pads([1, 0, 2, 1]).to_pool(&SHAPE),
        r#"{"reduce":"avg","window":[3,2],"stride":1,"padding":[[1,2],[0,1]],"divisor":"valid"}"#,
    );
    expect(
        onnx(OnnxOp::AveragePool).count_include_pad(true).ceil_mode(true).strides([2, 3]).to_pool(&SHAPE),
        r#"{"reduce":"avg","window":[3,2],"stride":[2,3],"rounding":"ceil","divisor":"padded"}"#,
    );
    expect(
        onnx(OnnxOp::MaxPool).auto_pad(AutoPad::SameLower).storage_order(1).indices(true).to_pool(&SHAPE),
        r#"{"reduce":"max","window":[3,2],"stride":1,"padding":"sameLower","indices":"tensorColumnMajor"}"#,
    );
    expect(Onnx::new(OnnxOp::GlobalLpPool).to_pool(&SHAPE), r#"{"reduce":"l2","window":"global"}"#);
}

#[test]
fn webnn_covers_the_input_by_default_and_keeps_the_last_window() {
    expect(
        WebNn::new(WebNnOp::L2Pool2d).layout(WebNnLayout::Nhwc).to_pool(&SHAPE),
        r#"{"reduce":"l2","window":[3,7],"stride":1,"layout":"channelsLast"}"#,
    );
    let webnn =
        WebNn::new(WebNnOp::MaxPool2d).window_dimensions([3, 2]).strides([3, 3]).padding([0, 1, 2, 0]);
    let floor = r#"{"reduce":"max","window":[3,2],"stride":[3,3],"padding":[[0,1],[2,0]]}"#;
    let ceil = floor.replace('}', r#","rounding":"ceilKeepLast"}"#);
    expect(webnn.clone().output_shape_rounding(WebNnRounding::Ceil).to_pool(&SHAPE), &ceil);
    expect(webnn.clone().output_sizes([3, 5]).to_pool(&SHAPE), &ceil);
    expect(webnn.rounding_type(WebNnRounding::Ceil).output_sizes([2, 4]).to_pool(&SHAPE), floor);
}

#[test]
fn the_json_forms_use_the_frameworks_own_names() {
    assert_eq!(
        PyTorch::from_json(r#"{"op":"LPPool1d","norm_type":2,"kernel_size":3,"stride":null}"#),
        Ok(PyTorch::new(PyTorchOp::LpPool1d).norm_type(2.0).kernel_size(3))
    );
    assert_eq!(
        Onnx::from_json(r#"{"op":"MaxPool","ceil_mode":1,"auto_pad":"VALID"}"#),
        Ok(Onnx::new(OnnxOp::MaxPool).ceil_mode(true).auto_pad(AutoPad::Valid))
    );
    assert_eq!(
        WebNn::from_json(r#"{"op":"averagePool2d","windowDimensions":[2,3]}"#),
        Ok(WebNn::new(WebNnOp::AveragePool2d).window_dimensions([2, 3]))
    );
}

#[test]
fn parameters_that_an_operator_lacks_or_needs_are_named() {
    let torch =
        |json| PyTorch::from_json(json).and_then(|torch| torch.to_pool(&SHAPE)).unwrap_err().to_string();
    let onnx = |json| Onnx::from_json(json).and_then(|onnx| onnx.to_pool(&SHAPE)).unwrap_err().to_string();
    let webnn =
        |json| WebNn::from_json(json).and_then(|webnn| webnn.to_pool(&SHAPE)).unwrap_err().to_string();
    let refusals = [
        (
            onnx(r#"{"op":"MaxPool","kernel_shape":[2,2],"strides":[0,1]}"#),
            "invalid strides: 0 along the height",
        ),
        (
            torch(r#"{"op":"AvgPool2d","kernel_size":2,"dilation":2}"#),
            "invalid dilation: AvgPool2d has no such parameter",
        ),
        (torch(r#"{"op":"MaxPool2d"}"#), "invalid kernel_size: MaxPool2d needs it"),
        (torch(r#"{"op":"MaxPool3d","kernel_size":2}"#), "MaxPool3d needs 3d data"),
        (
            onnx(r#"{"op":"MaxPool","kernel_shape":[2,2],"pads":[1,1]}"#),
            "invalid pads: it must have 4 values",
        ),
        (
            onnx(r#"{"op":"MaxPool","kernel_shape":[2,2],"pads":[1,1,1,1],"auto_pad":"VALID"}"#),
            "auto_pad VALID",
        ),
        (onnx(r#"{"op":"GlobalMaxPool","strides":[1,1]}"#), "invalid strides"),
        (webnn(r#"{"op":"maxPool2d","outputSizes":[4,4]}"#), "[4, 4] is neither [1, 1]"),
        (webnn(r#"{"op":"maxPool2d","stride":[1,1]}"#), "invalid stride: there is no such key"),
    ];
    for (message, expected) in refusals {
        assert!(message.contains(expected), "\"{message}\" lacks \"{expected}\"");
    }
}

#[test]
fn webnn_output_sizes_may_be_those_that_only_rounding_up_has() {
    let json = r#"{"op":"maxPool2d","windowDimensions":[4,4],"strides":[2,2],"outputSizes":[1,1]}"#;
    let op = WebNn::from_json(json).unwrap().to_pool(&[1, 2, 3, 3]).unwrap();
    assert_eq!(op.output_shape(&[1, 2, 3, 3]).unwrap(), [1, 2, 1, 1]);
}

#[test]
fn pytorchs_1d_average_has_no_divisor_override() {
    let module = PyTorch::from_json(r#"{"op":"AvgPool1d","kernel_size":2,"divisor_override":3}"#).unwrap();
    assert!(module.to_pool(&[1, 1, 4]).unwrap_err().to_string().contains("divisor_override"));
}

#[test]
fn onnx_unpools_to_the_shape_that_it_infers_or_is_given() {
    let node = Onnx::new(OnnxOp::MaxUnpool).kernel_shape([3, 2]).strides([2, 3]).pads([1, 0, 0, 1]);
    let json = r#"{"reduce":"max","window":[3,2],"stride":[2,3],"padding":[[1,0],[0,1]],"indices":"tensor"}"#;
    let unpool = |node: Onnx| node.to_unpool(&SHAPE).map(|(op, shape)| (op.to_json(), shape)).unwrap();
    assert_eq!(unpool(node.clone()), (with_layout(json), vec![1, 3, 14, 28]));
    assert_eq!(unpool(node.output_shape([1, 3, 15, 30])), (with_layout(json), vec![1, 3, 15, 30]));
    assert_eq!(unpool(Onnx::new(OnnxOp::MaxUnpool).kernel_shape([3, 2])).1, [1, 3, 9, 11]);
}

#[test]
fn an_onnx_unpool_that_cant_be_done_is_refused_by_name() {
    let node = || Onnx::new(OnnxOp::MaxUnpool).kernel_shape([3, 2]);
    let refusals = [
        (Onnx::new(OnnxOp::MaxUnpool), "invalid kernel_shape: MaxUnpool needs it"),
        (Onnx::new(OnnxOp::MaxPool).kernel_shape([3, 2]), "only MaxUnpool unpools, not MaxPool"),
        (node().dilations([1, 2]), "invalid dilations: MaxUnpool has no such parameter"),
        (node().kernel_shape([0, 2]), "invalid kernel_shape: 0 along the height"),
        (node().strides([2]), "invalid strides: it must have 2 values"),
        (node().strides([1, 0]), "invalid strides: 0 along the width"),
        (node().strides([u32::MAX, 1]), "2^31"),
        (node().pads([4, 0, 5, 0]), "invalid pads: 9 in all leaves nothing of the 9"),
        (node().output_shape([9, 11]), "invalid output_shape: it must have 4 values"),
        (node().output_shape([1, 3, 9, 12]), "invalid output_shape: [1, 3, 9, 12] pools to [1, 3, 7, 11]"),
    ];
    for (node, expected) in refusals {
        let message = node.to_unpool(&SHAPE).unwrap_err().to_string();
        assert!(message.contains(expected), "\"{message}\" lacks \"{expected}\"");
    }
    assert!(node().to_pool(&SHAPE).unwrap_err().to_string().contains("MaxUnpool doesn't pool"));
    let pool = Onnx::new(OnnxOp::MaxPool).kernel_shape([3, 2]).output_shape([1, 3, 5, 9]);
    assert!(pool.to_pool(&SHAPE).unwrap_err().to_string().contains("invalid output_shape"));
}
