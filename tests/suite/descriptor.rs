//! The descriptor's JSON form, and what is refused with no device.

use fastrand::Rng;
use wgpu_pooling::{
    DType, Divisor, Error, Family, Indices, Job, Layout, Nan, Pool, Quantization, Reduce, Rounding,
    TensorInfo, TensorView, Window,
};

use crate::support::draw;
use crate::support::harness::Direction;

#[test]
fn the_builder_and_the_json_spell_the_same_operations() {
    let pairs = [
        (
            Pool::avg([2, 3])
                .stride(1)
                .dilation([1, 2])
                .padding([[0, 1], [2, 2]])
                .rounding(Rounding::CeilKeepLast)
                .divisor(Divisor::Fixed(7)),
            r#"{"reduce":"avg","window":[2,3],"stride":1,"dilation":[1,2],"padding":[[0,1],2],"rounding":"ceilKeepLast","divisor":7}"#,
        ),
        (
            Pool::min(Window::Global)
                .layout(Layout::ChannelsLast)
                .indices(Indices::TensorColumnMajor)
                .nan(Nan::Ignore)
                .clamp(0.1, None),
            r#"{"reduce":"min","window":"global","layout":"channelsLast","indices":"tensorColumnMajor","nan":"ignore","clamp":[0.1,null]}"#,
        ),
        (
            Pool::new(Reduce::Lp(1.5), Window::adaptive([6, 7]))
                .output_quantization(Quantization::new(0.05, -3)),
            r#"{"reduce":{"lp":1.5},"window":{"adaptive":[6,7]},"outputQuantization":{"scale":0.05,"zeroPoint":-3}}"#,
        ),
        (
            Pool::new(Reduce::Rms, 2).output_type(DType::F32),
            r#"{"reduce":"rms","window":2,"outputType":"f32"}"#,
        ),
    ];
    for (op, json) in pairs {
        assert_eq!(op.to_json(), json);
        assert_eq!(Pool::from_json(json), Ok(op));
    }
}

#[test]
fn random_descriptors_survive_a_round_trip() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let op = draw::problem(&mut rng, Family::General, Direction::Forward).op;
        assert_eq!(serde_json::from_str::<Pool>(&op.to_json()).unwrap(), op);
    }
}

#[test]
fn nulls_and_whole_floats_read_as_other_programs_write_them() {
    assert_eq!(
        Pool::from_json(r#" {"reduce": "max", "window": [2.0, 3], "stride": null} "#),
        Ok(Pool::max([2, 3]))
    );
}

#[test]
fn each_mistake_is_refused_with_its_key_and_its_numbers() {
    let refusals = [
        (r#""window":2"#, "reduce", "missing"),
        (r#""reduce":"mean","window":2"#, "reduce", r#""mean" is not one of "max""#),
        (r#""reduce":{"lp":0.5},"window":2"#, "reduce", "at least 1, not 0.5"),
        (r#""reduce":"max","window":2,"strides":2"#, "strides", "no such key"),
        (r#""reduce":"max","window":2,"window":3"#, "window", "twice"),
        (r#""reduce":"max","window":2.5"#, "window", "2.5 is not"),
        (r#""reduce":"max","window":[2,0]"#, "window", "0 along the width"),
        (r#""reduce":"max","window":[2,2,2]"#, "window", "it is 3D, but the shape is 2D"),
        (
            r#""reduce":"max","window":[2,9],"padding":1"#,
            "window",
            "window 9 is larger than the padded width 8",
        ),
        (
            r#""reduce":"max","window":3,"dilation":2"#,
            "window",
            "dilation 2, which spans 5, is larger than the height 4",
        ),
        (r#""reduce":"max","window":{"adaptive":0}"#, "window", "at least 1"),
        (r#""reduce":"max","window":2,"stride":[0,1]"#, "stride", "0 along the height"),
        (r#""reduce":"max","window":"global","stride":1,"padding":0"#, "stride", "stride or padding"),
        (r#""reduce":"max","window":{"adaptive":2},"rounding":"floor""#, "rounding", "window is adaptive"),
        (r#""reduce":"max","window":3,"dilation":2000000000"#, "dilation", "2^31"),
        (r#""reduce":"max","window":2,"padding":-1"#, "padding", "-1 is not"),
        (r#""reduce":"max","window":2,"padding":[[1,2,3],0]"#, "padding", "[before, after]"),
        (r#""reduce":"max","window":2,"padding":2000000000"#, "padding", "height 4000000004"),
        (r#""reduce":"max","window":2,"divisor":"full""#, "divisor", "reduce is max"),
        (r#""reduce":"avg","window":2,"divisor":0"#, "divisor", "at least 1"),
        (r#""reduce":"avg","window":2,"indices":"plane""#, "indices", "reduce is avg"),
        (
            r#""reduce":"max","window":70000,"padding":35000,"indices":"window""#,
            "indices",
            "4900000000 places",
        ),
        (r#""reduce":"max","window":2,"clamp":[6,0]"#, "clamp", "from 6 to 0"),
        (r#""reduce":"max","window":2,"outputType":"u8""#, "outputType", "can be f32 or f64, but not u8"),
        (
            r#""reduce":"max","window":2,"outputQuantization":{"scale":1,"zeroPoint":0}"#,
            "outputQuantization",
            "this one is f32",
        ),
        (r#""reduce":"max","window":2,"#, "JSON", "column"),
    ];
    for (keys, wanted, text) in refusals {
        let op = Pool::from_json(&format!("{{{keys}}}"));
        let error =
            op.and_then(|op| Job::forward(&op, &TensorInfo::new(DType::F32, [1, 1, 4, 6]))).unwrap_err();
        assert!(
            matches!(&error, Error::Descriptor { key, reason, .. } if key == wanted && reason.contains(text)),
            "{keys}: {error}"
        );
    }
}

#[test]
fn impossible_tensors_are_refused() {
    let bytes = |shape: &[usize]| TensorInfo::new(DType::U8, shape);
    let refused = |info: TensorInfo| Job::forward(&Pool::max(1), &info).unwrap_err().to_string();
    let refusals = [
        (refused(bytes(&[4, 4])), "invalid shape: [4, 4] must have a batch axis"),
        (refused(bytes(&[1; 6])), "one to three spatial axes"),
        (refused(bytes(&[1, 1, 0, 4])), "spatial size of 0"),
        (refused(bytes(&[1, 1, 1 << 31])), "2^31"),
        (refused(bytes(&[usize::MAX, usize::MAX, 2])), "2^56"),
        (refused(bytes(&[1, 1, 4]).with_strides([1])), "one value for each axis"),
        (refused(bytes(&[1, 1, 4]).with_strides([0, 0, u64::MAX])), "invalid strides"),
        (refused(bytes(&[1, 1, 4]).with_quantization(Quantization::new(0.0, 0))), "scale 0"),
        (refused(bytes(&[1, 1, 4]).with_quantization(Quantization::new(1.0, 256))), "zeroPoint 256"),
        (bytes(&[1, 1, 4]).slice(2, 1..5).unwrap_err().to_string(), "1..5 of axis 2"),
        (
            TensorView::new(&[0_u8; 5], [1, 1, 4]).unwrap_err().to_string(),
            "has 4 elements, but the data has 5",
        ),
        (
            TensorView::from_bytes(&[0; 4], bytes(&[1, 1, 4]).with_offset(1)).unwrap_err().to_string(),
            "needs 5 bytes",
        ),
    ];
    for (message, expected) in refusals {
        assert!(message.contains(expected), "\"{message}\" lacks \"{expected}\"");
    }
}

#[test]
fn an_index_that_wouldnt_fit_in_u32_is_refused_at_planning() {
    let shape = [70_000, 1, 256, 256];
    assert_eq!(Pool::max(2).indices(Indices::Image).output_shape(&shape).unwrap(), [70_000, 1, 128, 128]);
    assert!(
        Pool::max(2).indices(Indices::Tensor).output_shape(&shape).unwrap_err().to_string().contains("u32")
    );
}

#[test]
fn a_job_tells_where_each_window_lies() {
    let job = |op: Pool| Job::forward(&op, &TensorInfo::new(DType::U8, [1, 1, 5, 10])).unwrap();
    let sides = |job: &Job, at: [usize; 2]| -> Vec<_> {
        job.window_at(&at)
            .unwrap()
            .iter()
            .map(|side| (side.start, side.taps, side.dilation, side.padding))
            .collect()
    };
    let same = job(Pool::max([2, 3]).stride([1, 4]).dilation([3, 1]).padding(wgpu_pooling::Padding::Same));
    assert_eq!(sides(&same, [0, 2]), [(-1, 2, 3, [1, 2]), (8, 3, 1, [0, 1])]);
    assert_eq!(
        sides(&job(Pool::max(Window::adaptive([3, 4]))), [1, 1]),
        [(1, 3, 1, [0, 0]), (2, 3, 1, [0, 0])]
    );
    assert!(same.window_at(&[0, 3]).unwrap_err().to_string().contains("[0, 3] is not inside"));
}
