//! `shader`: an operation's kernels as WGSL.

use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use wgpu_pooling::{DType, DeviceClass, Dispatch, Family, Job, Placement, Program, Slot, Target, TensorInfo};

use crate::options::{Operation, Sizes, Slice, ViewFlags, one_of};

/// Print an operation's kernels as WGSL, with their bindings, uniforms and grids. No device is needed.
#[derive(Args)]
pub struct Shader {
    #[command(flatten)]
    operation: Operation,
    /// The shape before pooling, such as 1,3,224,224.
    #[arg(long)]
    shape: Sizes<usize>,
    /// The element type.
    #[arg(long, default_value = "f32", value_parser = one_of(DType::ALL))]
    dtype: DType,
    /// Which way to go.
    #[arg(long, value_enum, default_value = "pool")]
    call: Call,
    #[command(flatten)]
    view: ViewFlags,
    /// Write into part of a tensor of this shape.
    #[arg(long, requires = "output_slice")]
    output_shape: Option<Sizes<usize>>,
    /// The part of it to write, such as 1=64..128. May be repeated.
    #[arg(long, value_name = "AXIS=START..END", requires = "output_shape")]
    output_slice: Vec<Slice>,
    /// Write indices and no values.
    #[arg(long)]
    indices_only: bool,
    /// The kind of device to tune for.
    #[arg(long, default_value = "hardware", value_parser = one_of(DeviceClass::ALL))]
    class: DeviceClass,
    /// How many threads keep the device busy. With 0, the job is planned as a large one.
    #[arg(long, value_name = "THREADS")]
    width: Option<u32>,
    /// Use this kernel family wherever it can do the job.
    #[arg(long, value_parser = one_of(Family::ALL))]
    family: Option<Family>,
    /// Print only this dispatch, counted from 1, so that the output is one module.
    #[arg(long, value_name = "N")]
    dispatch: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Call {
    Pool,
    Backward,
    /// Backward, from saved indices.
    BackwardSaved,
    Unpool,
}

impl Shader {
    pub fn run(self) -> Result<()> {
        let job = self.job()?;
        let target = self.width.into_iter().fold(Target::new(self.class), Target::with_width);
        let target = self.family.into_iter().fold(target, Target::with_family);
        let scratch_size = Program::new(&job, &target)?.scratch_size();

        let mut out = stdout().lock();
        let size = |slot| match slot {
            Slot::Scratch => Some(scratch_size).filter(|&size| size > 0),
            Slot::Output if self.indices_only => None,
            _ => job.buffer_size(slot),
        };
        let buffers: Vec<_> = Slot::ALL.iter().filter_map(|&slot| Some((slot, size(slot)?))).collect();
        ensure!(
            !self.indices_only || size(Slot::Indices).is_some(),
            "--indices-only needs a descriptor with indices"
        );
        let placements: Vec<_> =
            (0..).zip(&buffers).map(|(number, &(slot, size))| Placement::new(slot, number, size)).collect();
        let program = Program::placed(&job, &target, &placements)?;
        let count = program.dispatches().len();
        ensure!(
            self.dispatch.is_none_or(|number| (1..=count).contains(&number)),
            "--dispatch must be from 1 to {count}"
        );

        writeln!(out, "// The output is {} {:?}.", job.output().dtype(), job.output().shape())?;
        for (slot, size) in buffers {
            writeln!(out, "// The {slot} buffer has {size} bytes.")?;
        }
        for (number, dispatch) in (1..).zip(program.dispatches()) {
            if self.dispatch.is_none_or(|wanted| wanted == number) {
                writeln!(
                    out,
                    "\n// Dispatch {number} of {count}: entry point main, {:?} workgroups",
                    dispatch.workgroups()
                )?;
                print_dispatch(&mut out, dispatch)?;
            }
        }
        Ok(())
    }

    fn job(&self) -> Result<Job> {
        let input = self.view.apply(TensorInfo::new(self.dtype, self.shape.0.clone()))?;
        let op = self.operation.pool(input.shape())?;
        let forward = Job::forward(&op, &input)?;
        let job = match self.call {
            Call::Pool => forward,
            Call::Backward => Job::backward(&op, &input, forward.output())?,
            Call::BackwardSaved => Job::backward(&op, &input, forward.output())?.with_saved_indices()?,
            Call::Unpool => Job::unpool(&op, forward.output(), input.shape())?,
        };
        let Some(Sizes(shape)) = &self.output_shape else { return Ok(job) };
        let whole = TensorInfo::new(job.output().dtype(), shape.clone());
        Ok(job.with_output(&Slice::apply_all(&self.output_slice, whole)?)?)
    }
}

fn print_dispatch(out: &mut impl Write, dispatch: &Dispatch) -> Result<()> {
    writeln!(out, "// binding 0: uniform, these little-endian words")?;
    for row in dispatch.uniform().chunks(48) {
        let words: Vec<_> =
            row.chunks(4).map(|word| format!("{:08x}", bytemuck::pod_read_unaligned::<u32>(word))).collect();
        writeln!(out, "//   {}", words.join(" "))?;
    }
    for binding in dispatch.buffers() {
        let access = if binding.writable { "read_write" } else { "read" };
        writeln!(
            out,
            "// binding {}: {}, {} bytes from offset {}, {access}",
            binding.index, binding.slot, binding.size, binding.offset
        )?;
    }
    Ok(write!(out, "\n{}", dispatch.wgsl())?)
}
