//! What errors tell programs, apart from their messages.

use wgpu_pooling::ErrorKind::{BeyondGpus, Invalid, OverLimit, UnknownKey};
use wgpu_pooling::{DType, Error, Job, Layout, Peaks, Pool, Program, Target, TensorInfo};

#[test]
fn an_error_has_its_kind_field_axis_value_and_limit() {
    let shaped = |op: Pool, shape: &[usize]| op.output_shape(shape).unwrap_err();
    let info = |dtype| TensorInfo::new(dtype, [1, 3, 8, 4]);
    let wide = Job::forward(&Pool::max(2), &info(DType::F64)).unwrap();
    let six = Job::forward(&Pool::max(2).axes([2]), &TensorInfo::new(DType::U8, [2; 6])).unwrap();
    let errors: [(Error, _); 10] = [
        (shaped(Pool::max(5), &[1, 3, 8, 4]), (Invalid, Some("window"), Some(3), Some(5), Some(4))),
        (
            shaped(Pool::max(5).layout(Layout::ChannelsLast), &[1, 3, 8, 4]),
            (Invalid, Some("window"), Some(1), Some(5), Some(3)),
        ),
        (
            shaped(Pool::max([9, 2]).axes([2, 0]), &[6, 3, 8]),
            (Invalid, Some("window"), Some(2), Some(9), Some(8)),
        ),
        (
            shaped(Pool::max(2).stride([1, 0]), &[1, 3, 8, 4]),
            (Invalid, Some("stride"), Some(3), Some(0), Some(1)),
        ),
        (shaped(Pool::max(2).axes([3]), &[8, 8]), (Invalid, Some("axes"), None, Some(3), Some(1))),
        (shaped(Pool::max(1), &[1, 3, 0, 4]), (Invalid, Some("shape"), Some(2), Some(0), Some(1))),
        (
            Job::peaks(&Peaks::new([3, 2], 1), &info(DType::F32)).unwrap_err(),
            (Invalid, Some("window"), Some(3), Some(2), None),
        ),
        (
            Pool::from_json(r#"{"reduce": "max", "window": 2, "strides": 1}"#).unwrap_err(),
            (UnknownKey, Some("strides"), None, None, None),
        ),
        (wide.check_gpu_supports().unwrap_err(), (BeyondGpus, Some("dtype"), None, None, None)),
        (Program::new(&six, &Target::default()).unwrap_err(), (OverLimit, None, None, Some(6), Some(5))),
    ];
    for (error, want) in errors {
        let facts = error.facts();
        assert_eq!((facts.kind, error.field(), facts.axis, facts.value, facts.limit), want, "{error}");
    }
}
