//! Whatever can be set on a `Pool`, a `Job` or a `Target` can be read back.

use wgpu_pooling::{
    DType, DeviceClass, Direction, Divisor, Family, Footprint, Indices, Job, Layout, Nan, Padding, PerAxis,
    Pool, Quantization, Reduce, Rounding, Target, TensorInfo, TexelFormat, TextureInfo, Window,
};

#[test]
fn a_pool_gives_back_each_option_that_was_set() {
    let op = Pool::new(Reduce::Lp(3.0), [2, 3])
        .stride([4, 5])
        .dilation(6)
        .padding(Padding::SameLower)
        .rounding(Rounding::Ceil)
        .divisor(Divisor::Fixed(7))
        .layout(Layout::ChannelsLast)
        .indices(Indices::Image)
        .nan(Nan::Ignore)
        .clamp(0.5, None)
        .output_quantization(Quantization::new(0.25, 8))
        .output_type(DType::F32);
    assert_eq!((op.get_reduce(), op.get_window()), (Reduce::Lp(3.0), &Window::from([2, 3])));
    assert_eq!((op.get_stride(), op.get_dilation()), (Some(&[4, 5].into()), Some(&PerAxis::All(6))));
    assert_eq!((op.get_padding(), op.get_rounding()), (Some(&Padding::SameLower), Some(Rounding::Ceil)));
    assert_eq!((op.get_divisor(), op.get_layout()), (Some(Divisor::Fixed(7)), Layout::ChannelsLast));
    assert_eq!((op.get_indices(), op.get_nan()), (Some(Indices::Image), Nan::Ignore));
    assert_eq!(op.get_clamp(), Some((0.5.into(), f64::INFINITY.into())));
    assert_eq!(op.get_output_quantization(), Some(Quantization::new(0.25, 8)));
    assert_eq!(op.get_output_type(), Some(DType::F32));

    let op = Pool::std(3).footprint(Footprint::Cross).ddof(1).min_count(2);
    assert_eq!(
        (op.get_footprint(), op.get_ddof(), op.get_min_count()),
        (Some(&Footprint::Cross), Some(1), Some(2))
    );

    let plain = Pool::max(2);
    assert_eq!((plain.get_stride(), plain.get_dilation(), plain.get_padding()), (None, None, None));
    let (low, high) = (i64::MIN + 1, u64::MAX - 1);
    assert_eq!(Pool::max(1).clamp(low, high).get_clamp(), Some((low.into(), high.into())));
    assert_eq!((plain.get_rounding(), plain.get_divisor(), plain.get_clamp()), (None, None, None));
}

#[test]
fn a_job_gives_back_its_direction_and_its_tensors() {
    let (op, input) = (Pool::argmax(2), TensorInfo::new(DType::F16, [1, 3, 4, 6]));
    let forward = Job::forward(&op, &input).unwrap();
    let pooled = forward.output();
    assert_eq!(
        (forward.direction(), forward.input(), forward.gradient()),
        (Direction::Forward, &input, None)
    );

    let backward = Job::backward(&op, &input, pooled).unwrap();
    assert_eq!((backward.input(), backward.gradient()), (&input, Some(pooled)));
    assert!(matches!(backward.direction(), Direction::Backward { saved_indices: false, .. }));
    let saved = backward.with_saved_indices().unwrap();
    assert!(matches!(saved.direction(), Direction::Backward { saved_indices: true, .. }));

    let unpool = Job::unpool(&op, pooled, input.shape()).unwrap();
    assert_eq!((unpool.direction(), unpool.input(), unpool.gradient()), (Direction::Unpool, pooled, None));
    assert_eq!(unpool.input_texture(), None);
}

#[test]
fn a_job_gives_back_its_textures() {
    let base = TextureInfo::new(TexelFormat::R32Float, 12, 8);
    let single = Job::from_texture(&Pool::max(2), base).unwrap();
    assert_eq!((single.input_texture(), single.is_pyramid()), (Some(base), false));
    assert_eq!(single.input().shape(), [1, 1, 8, 12]);
    assert!(Job::pyramid(Reduce::Max, base, base.mip_level(1)).unwrap().is_pyramid());
}

#[test]
fn a_target_gives_back_its_class_family_and_limits() {
    let target = Target::new(DeviceClass::Software)
        .with_max_storage_buffer_binding_size(512)
        .with_max_buffer_size(1024);
    assert_eq!((target.class(), target.family()), (DeviceClass::Software, None));
    assert_eq!((target.max_storage_buffer_binding_size(), target.max_buffer_size()), (512, 1024));
    assert_eq!(target.with_family(Family::Tiled).family(), Some(Family::Tiled));
}
