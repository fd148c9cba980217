//! Every kernel passes naga's validator, with no optional capability, and translates for Metal and Vulkan.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu_pooling::{
    DType, DeviceClass, Family, Job, Mipmaps, Peaks, Pool, Program, Reduce, RoiMethod, Rois, Target,
    TensorInfo, TexelFormat, TextureInfo,
};

use crate::support::harness::Direction;
use crate::support::{data, depth, draw};

fn validate(wgsl: &str) -> (naga::Module, naga::valid::ModuleInfo) {
    let module =
        naga::front::wgsl::parse_str(wgsl).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl))))
}

fn translate(wgsl: &str) {
    let (module, info) = validate(wgsl);
    let options = naga::back::msl::Options { lang_version: (2, 1), ..Default::default() };
    let (_, translation) =
        naga::back::msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(translation.entry_point_names[0].is_ok());

    // Only on Linux does `scripts/test` install the validator.
    #[cfg(target_os = "linux")]
    {
        let words = naga::back::spv::write_vec(&module, &info, &Default::default(), None).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytemuck::cast_slice(&words)).unwrap();
        let ran = std::process::Command::new("spirv-val")
            .args(["--target-env", "vulkan1.1"])
            .arg(file.path())
            .output();
        let ran = ran.expect("the tests need spirv-val; scripts/test installs it");
        assert!(ran.status.success(), "{}\n{wgsl}", String::from_utf8_lossy(&ran.stderr));
    }
}

/// Safari turns WGSL into C++, in which signed overflow is undefined. So arithmetic that may wrap is
/// done in `u32`, and only these functions may add, subtract, multiply, negate or shift an `i32`.
const SIGNED_ARITHMETIC_CANT_OVERFLOW_IN: &[&str] = &[
    // It takes 1 only from a rank that is above the lowest.
    "bits_of_rank",
    // It clamps its estimate to 2^17 first.
    "exact_quotient",
    // A rank is below 2^31 in size, so it can be negated. An integer's rank and zero point have 16 bits.
    "input_decode",
    "input_rank",
    "lift",
    // A tile's loop counts rows, of which there are fewer than 2^31.
    "main",
    // These handle ranks too.
    "mask_rank",
    "output_decode",
    "output_rank",
];

fn functions_with_signed_arithmetic(wgsl: &str) -> Vec<String> {
    use naga::BinaryOperator::{Add, Multiply, ShiftLeft, Subtract};
    use naga::Expression::{Binary, Unary};
    let (module, info) = validate(wgsl);
    let named = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let functions = named.chain([(&module.entry_points[0].function, info.get_entry_point(0))]);
    let has_some = |(function, info): &(&naga::Function, &naga::valid::FunctionInfo)| {
        function.expressions.iter().any(|(handle, expression)| {
            let can_overflow = matches!(
                expression,
                Binary { op: Add | Subtract | Multiply | ShiftLeft, .. }
                    | Unary { op: naga::UnaryOperator::Negate, .. }
            );
            can_overflow
                && info[handle].ty.inner_with(&module.types).scalar_kind() == Some(naga::ScalarKind::Sint)
        })
    };
    functions.filter(has_some).map(|(function, _)| function.name.clone().unwrap()).collect()
}

#[test]
fn every_family_type_reduction_and_fragment_is_valid_and_translates() {
    let mut rng = Rng::with_seed(7);
    let (mut shaders, mut kinds) = (HashSet::new(), BTreeSet::new());
    for number in 0..30_000 {
        let family = Family::ALL[number % 4];
        let going_back =
            [Direction::Backward, Direction::BackwardSaved, Direction::Unpool].get(number / 4 % 15);
        let problem = draw::problem(&mut rng, family, going_back.copied().unwrap_or(Direction::Forward));
        let class = *rng.choice(DeviceClass::ALL).unwrap();
        let target = draw::target(&mut rng, class).with_family(family);
        let Ok(program) = Program::new(&problem.lay_out(&mut rng).0, &target) else {
            panic!("{problem:?} has no plan")
        };
        for dispatch in program.dispatches() {
            // The later draws only fill in the rare kinds.
            let is_new = kinds.insert(dispatch.name().split('_').take(3).collect::<Vec<_>>().join(" "));
            if is_new && depth::takes(kinds.len(), 5) {
                translate(&dispatch.wgsl());
            }
            if is_new || (number < 1500 && depth::takes(number, 7)) {
                shaders.insert(dispatch.wgsl());
            }
        }
    }
    let mut add = |job: &Job, target: Target| {
        let program = Program::new(job, &target).unwrap();
        let new = program.dispatches().iter().map(|dispatch| dispatch.wgsl());
        new.filter(|wgsl| shaders.insert(wgsl.clone())).for_each(|wgsl| translate(&wgsl));
    };
    let pairs =
        TexelFormat::ALL.iter().flat_map(|format| Family::ALL.iter().map(move |family| (format, family)));
    for (&format, &family) in depth::sample(pairs, 5) {
        let (op, input) = draw::texture_problem(&mut rng, family, format);
        let input = input.with_layers(rng.u32(1..3));
        let is_integer = format.name().ends_with("int");
        let base = if family == Family::Tiled && !is_integer { input.with_straight_alpha() } else { input };
        let pyramid =
            Job::pyramid(if is_integer { Reduce::Max } else { Reduce::Avg }, base, base.mip_level(1));
        let both = Job::min_max_pyramid(input, input.mip_level(1).with_format(TexelFormat::Rg32Float));
        let jobs = std::iter::once(Job::from_texture(&op, input).unwrap()).chain(pyramid).chain(both);
        jobs.for_each(|job| add(&job, Target::default().with_family(family)));
    }
    let flat = TextureInfo::new(TexelFormat::Rgba16Float, 75, 40);
    for base in [flat.with_straight_alpha(), flat.with_layers(2), flat.with_depth(9), flat.with_samples(4)] {
        add(&Job::pyramid(Reduce::Avg, base, base.mip_level(1)).unwrap(), Target::default());
    }
    for (&method, dtype) in RoiMethod::ALL.iter().zip([DType::F32, DType::F16].repeat(2)) {
        let (features, boxes) = (TensorInfo::new(dtype, [1, 4, 9, 9]), TensorInfo::new(dtype, [3, 5]));
        add(&Job::rois(&Rois::new(method, 2), &features, &boxes, None).unwrap(), Target::default());
    }
    for dtype in data::gpu_types() {
        let input = TensorInfo::new(dtype, [1, 3, 90, 90]);
        add(&Job::peaks(&Peaks::new(3, 5), &input).unwrap(), Target::default().with_width(0));
        for op in [Pool::median(3).as_filter().unwrap(), Pool::new(Reduce::Tophat, 3)] {
            add(&Job::forward(&op, &input).unwrap(), Target::default());
        }
        let masked = input.clone().with_weights(&TensorInfo::new(DType::U8, [1, 1, 90, 90])).unwrap();
        add(&Job::peaks(&Peaks::new(3, 5).nodata(1), &masked).unwrap(), Target::default());
        add(&Job::peaks(&Peaks::new(7, 5).minima().subpixel(), &input).unwrap(), Target::default());
        add(
            &Job::forward(&Pool::avg(2), &input)
                .unwrap()
                .with_output_texture(TexelFormat::Rgba8Unorm)
                .unwrap(),
            Target::default(),
        );
    }
    // These are the bits of COPY_DST and RENDER_ATTACHMENT.
    for (&format, usage) in TexelFormat::ALL.iter().flat_map(|format| [(format, 2), (format, 16)]) {
        let mipmaps = Mipmaps::new(flat.with_format(format), 2, usage, Some(Reduce::Max));
        shaders.extend(mipmaps.ok().flatten().and_then(|mipmaps| mipmaps.wgsl()));
    }
    let signed: BTreeSet<_> =
        shaders.iter().flat_map(|wgsl| functions_with_signed_arithmetic(wgsl)).collect();
    assert_eq!(Vec::from_iter(signed), SIGNED_ARITHMETIC_CANT_OVERFLOW_IN);

    for dtype in data::gpu_types() {
        for family in Family::ALL {
            for reduction in ["max", "min", "argmax", "argmin", "sum", "squares", "lp"] {
                assert!(
                    kinds.contains(&format!("{family} {reduction} {dtype}")),
                    "no {family} {reduction} {dtype} was drawn"
                );
            }
        }
        for family in [Family::General, Family::Tiled] {
            assert!(kinds.contains(&format!("{family} median {dtype}")));
            assert_eq!(kinds.contains(&format!("{family} mode {dtype}")), !dtype.is_float());
        }
        assert!(kinds.contains(&format!("sliced median {dtype}")));
        assert!(kinds.contains(&format!("gather unpool {dtype}")));
        assert_eq!(kinds.contains(&format!("gather gradient {dtype}")), dtype.is_float());
    }

    // Only buffers that are shared between slots need the first that is left out; `binding` has those. Only browsers have the other.
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap();
    for file in folders.flat_map(|folder| std::fs::read_dir(folder.unwrap().path()).unwrap()) {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let used = shaders.iter().any(|wgsl| wgsl.contains(text.lines().next().unwrap()));
        assert!(
            used || path.ends_with("words_atomic.wgsl") || path.ends_with("load_external.wgsl"),
            "no kernel has {}",
            path.display()
        );
    }
}
