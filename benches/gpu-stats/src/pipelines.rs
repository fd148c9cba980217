//! The kernels of peaks, regions of interest, pyramids and masks. How many instructions they execute depends on their data or
//! on textures, which the counter doesn't follow, so this tells only what their compiles do.

use anyhow::{Context, Result};
use wgpu_pooling::TexelFormat::{
    Depth32Float, R32Float, Rg32Float, Rgba8Unorm, Rgba8UnormSrgb, Rgba16Float, Rgba32Float,
};
use wgpu_pooling::{
    DType, Dispatch, Job, Layout, Paint, Peaks, Pool, Program, Reduce, RoiMethod, Rois, Target, TensorInfo,
    TextureInfo,
};

use crate::driver::Drivers;

pub fn run(driver: &Drivers) -> Result<()> {
    println!(
        "{:<32} {:>10} {:>9} {:>7} {:>10} {:>7}",
        "job", "dispatches", "registers", "spilled", "compile ms", "traffic"
    );
    for (name, job) in jobs()? {
        let program = Program::new(&job, &Target::default())?;
        let kernels = program
            .dispatches()
            .iter()
            .map(|dispatch| driver.compile(dispatch))
            .collect::<Result<Vec<_>>>()?;
        let registers = kernels.iter().map(|kernel| kernel.registers).max().unwrap_or(0);
        let spilled: u64 = kernels.iter().flat_map(|kernel| kernel.spilled).sum();
        let slowest = kernels.iter().map(|kernel| kernel.milliseconds).fold(0.0, f64::max);
        let traffic =
            if job.is_pyramid() { format!("{:.2}", traffic(program.dispatches())?) } else { String::new() };
        println!("{name:<32} {:>10} {registers:>9} {spilled:>7} {slowest:>10.0} {traffic:>7}", kernels.len());
    }
    Ok(())
}

fn jobs() -> Result<Vec<(String, Job)>> {
    let mut jobs = Vec::new();
    for dtype in [DType::F32, DType::F16, DType::U8] {
        let searches: [(u32, &[usize]); 4] = [
            (3, &[1, 80, 128, 128]),
            (5, &[1, 1, 1080, 1920]),
            (21, &[1, 1, 1080, 1920]),
            (3, &[1, 1, 128, 128, 128]),
        ];
        for (window, shape) in searches {
            let job = Job::peaks(&Peaks::new(window, 100), &TensorInfo::new(dtype, shape))?;
            jobs.push((format!("peaks {}D {window} {dtype}", shape.len() - 2), job));
        }
        let heat = TensorInfo::new(dtype, [1, 17, 64, 48]);
        for window in [3, 9] {
            let search = Peaks::new(window, 100).subpixel();
            jobs.push((format!("subpixel peaks {window} {dtype}"), Job::peaks(&search, &heat)?));
        }
        for (layout, shape) in
            [(Layout::ChannelsFirst, [1, 256, 50, 68]), (Layout::ChannelsLast, [1, 50, 68, 256])]
        {
            let (features, boxes) = (TensorInfo::new(dtype, shape), TensorInfo::new(DType::F32, [100, 5]));
            for &method in RoiMethod::ALL.iter().filter(|_| dtype.is_float()) {
                let job = Job::rois(&Rois::new(method, 7).layout(layout), &features, &boxes, None)?;
                jobs.push((format!("{method} {layout} {dtype}"), job));
            }
        }
        for (channels, window) in [(1, 5), (1, 15), (3, 3)] {
            let input = TensorInfo::new(dtype, [1, channels, 1080, 1920]);
            let job = Job::forward(&Pool::avg(window).stride(1).padding(window / 2), &input)?;
            let job = match channels {
                1 => job.with_output_texture_as(Rgba8Unorm, Paint::Alpha),
                _ => job.with_output_texture(Rgba8Unorm),
            };
            jobs.push((format!("mean {window} of {channels} {dtype} to texels"), job?));
        }
    }
    let depth = TextureInfo::new(Depth32Float, 1920, 1080);
    let first = |format| depth.mip_level(1).with_format(format);
    jobs.push(("pyramid max of depth".into(), Job::pyramid(Reduce::Max, depth, first(R32Float))?));
    jobs.push(("pyramid min and max of depth".into(), Job::min_max_pyramid(depth, first(Rg32Float))?));
    jobs.push((
        "pyramid max of 4 samples".into(),
        Job::pyramid(Reduce::Max, depth.with_samples(4), first(R32Float))?,
    ));
    let volume = TextureInfo::new(R32Float, 256, 256).with_depth(256);
    let bricks = Job::from_texture(&Pool::max(8), volume)?.with_output_texture(R32Float)?;
    jobs.push(("bricks of a volume".into(), bricks));
    for format in [Rgba8Unorm, Rgba8UnormSrgb, Rgba16Float, Rgba32Float] {
        jobs.push((
            format!("pyramid avg of {format}"),
            Job::pyramid(Reduce::Avg, depth.with_format(format), first(format))?,
        ));
    }
    Ok(jobs)
}

/// The bytes that a pyramid's workgroups load and store, over those of its input and its levels.
fn traffic(dispatches: &[Dispatch]) -> Result<f64> {
    let bytes = |info: TextureInfo, [width, height]: [u32; 2]| {
        let texel = match info.format() {
            Rgba32Float => 16.0,
            Rgba16Float | Rg32Float => 8.0,
            _ => 4.0,
        };
        texel * f64::from(width) * f64::from(height)
    };
    let whole = |info: TextureInfo| bytes(info, [info.width(), info.height()]);
    let (mut loaded, mut stored) = (0.0, 0.0);
    for dispatch in dispatches {
        let (textures, wgsl) = (dispatch.textures(), dispatch.wgsl());
        let (input, last, scale) =
            (textures[0].info, textures[textures.len() - 1].info, 1 << (textures.len() - 1));
        let (_, tile) = wgsl.split_once("const TILE = vec4(").context("the kernel has no tile")?;
        let tile = tile.split("u, ").take(2).map(str::parse).collect::<Result<Vec<u32>, _>>()?;
        // At odd sizes, each workgroup but the last along an axis loads a rim of its neighbour's texels too.
        let with_rims = |size: u32, made: u32, tile: u32| size + (made.div_ceil(tile) - 1) * (size % scale);
        loaded += bytes(
            input,
            [
                with_rims(input.width(), last.width(), tile[0]),
                with_rims(input.height(), last.height(), tile[1]),
            ],
        );
        stored += textures[1..].iter().map(|level| whole(level.info)).sum::<f64>();
    }
    Ok((loaded + stored) / (whole(dispatches[0].textures()[0].info) + stored))
}
