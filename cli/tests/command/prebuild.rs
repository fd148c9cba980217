//! `prebuild`.

use wgpu_pooling::{DType, Job, Paint, Pool, Program, Target, TensorInfo, TexelFormat, TextureInfo};

use crate::folder::Folder;

#[test]
fn it_prints_the_librarys_program_of_a_chain_or_of_a_texture() {
    let folder = Folder::new();
    let ops = [r#"{"reduce":"open","window":5}"#, r#"{"reduce":"avg","window":3}"#];
    let printed =
        |flags: &str| folder.succeeds(&format!("prebuild --op {} --op {} {flags}", ops[0], ops[1])).out;
    let built = |job: Job| Program::prebuild(&job, &Target::default(), None).unwrap() + "\n";
    let steps = ops.map(|json| Pool::from_json(json).unwrap());

    let chain = Job::chain(&steps, &TensorInfo::new(DType::U8, [1, 1, 48, 64])).unwrap();
    let mask = chain
        .with_output_texture_as(TexelFormat::Rgba8Unorm, Paint::Alpha)
        .unwrap()
        .with_painted_range(-1, 1)
        .unwrap();
    assert!(
        printed(
            "--shape 1,1,48,64 --dtype u8 --output-texture rgba8unorm --paint alpha --painted-range -1 1"
        ) == built(mask)
    );
    let frame = Job::from_texture(&steps[0], TextureInfo::new(TexelFormat::R8Unorm, 64, 48)).unwrap();
    assert!(printed("--shape 48x64 --texture r8unorm") == built(frame.followed_by(&steps[1]).unwrap()));
    folder
        .fails(&format!("prebuild --op {} --shape 1,1,48,64 --texture r8unorm", ops[0]), "height and width");
}
