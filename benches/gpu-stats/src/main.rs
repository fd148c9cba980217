//! Predicts how the kernels fare on a real GPU, on a Linux machine that has none.
//!
//! AMD's compiler makes each kernel's machine code, and this counts the instructions that a job executes for each byte
//! that it must move. At about 6, a kernel stops being bound by memory. It also counts what a small job waits for, and
//! how well loads fit the caches. None of that stands in for a timing.

mod driver;
mod machine;
mod pipelines;
mod report;
mod shapes;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use wgpu_pooling::{DType, Job, Layout, Program, Slot, Target};
use wgpu_pooling_benches::Workload;

use driver::{Compiled, Drivers};
use report::{Figures, Row};

/// Count the instructions that AMD's compiler makes of each workload's kernels, in both layouts.
#[derive(Parser)]
struct Arguments {
    /// JSON lists of workloads, such as benches/workloads.json.
    #[arg(required_unless_present = "pipelines")]
    files: Vec<PathBuf>,
    /// The types to count each workload in, unless it names its own.
    #[arg(long, value_delimiter = ',', default_value = "f32,f16,u8")]
    dtype: Vec<DType>,
    /// Add the shapes near each workload: an odd width, 3 and 17 channels, and windows of 4 and 7.
    #[arg(long)]
    near: bool,
    /// Repeat each workload's batch until its input has this many MiB, so that it is planned as a large job.
    #[arg(long, default_value_t = 0, value_name = "MIB")]
    least_mib: u32,
    /// Count only the rows whose names contain one of these, such as "vgg" or "sppf/c17 nhwc".
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// Print the machine code, with how often the average thread executes each instruction.
    #[arg(long)]
    listing: bool,
    /// Instead, compile the kernels of peaks, masks and pyramids.
    #[arg(long, conflicts_with = "files")]
    pipelines: bool,
}

struct Survey {
    driver: Drivers,
    /// By their WGSL.
    kernels: HashMap<String, Compiled>,
    listing: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let driver = Drivers::open().context("cannot open Mesa's drivers; run this through scripts/gpu-stats")?;
    if arguments.pipelines {
        return pipelines::run(&driver);
    }
    let mut survey = Survey { driver, kernels: HashMap::new(), listing: arguments.listing };
    let mut workloads: Vec<Workload> = Vec::new();
    for path in &arguments.files {
        let read = || wgpu_pooling_benches::parse(&std::fs::read_to_string(path)?);
        for workload in read().with_context(|| format!("cannot read {}", path.display()))? {
            let neighbours = if arguments.near { shapes::neighbours(&workload) } else { Vec::new() };
            workloads.extend([workload].into_iter().chain(neighbours));
        }
    }

    println!("{}", Row::heading());
    let (mut rows, mut failures) = (Vec::new(), 0);
    for workload in &workloads {
        let own_type = workload.dtype.as_deref().map(str::parse).transpose()?;
        for (layout, layout_name) in [(Layout::ChannelsFirst, "nchw"), (Layout::ChannelsLast, "nhwc")] {
            let name = format!("{} {layout_name}", workload.name);
            if !arguments.only.is_empty() && !arguments.only.iter().any(|text| name.contains(text)) {
                continue;
            }
            for &dtype in own_type.as_ref().map_or(&arguments.dtype[..], std::slice::from_ref) {
                let row = workload
                    .jobs(layout, dtype, u64::from(arguments.least_mib) << 20)
                    .and_then(|[_, job]| survey.row(&name, workload, dtype, &job));
                match row {
                    Ok(row) => {
                        println!("{row}");
                        rows.push(row);
                    }
                    Err(error) => {
                        eprintln!("error: {name} {dtype}: {error:#}");
                        failures += 1;
                    }
                }
            }
        }
    }
    print!("\n{}", report::summary(&rows));
    ensure!(failures == 0, "{failures} rows couldn't be counted");
    ensure!(!rows.is_empty(), "there are no workloads to count");
    Ok(())
}

impl Survey {
    fn row(&mut self, name: &str, workload: &Workload, dtype: DType, job: &Job) -> Result<Row> {
        // A real GPU's limits are far above WebGPU's defaults, and would cut no workload into pieces.
        let target =
            Target::default().with_max_storage_buffer_binding_size(1 << 30).with_max_buffer_size(1 << 31);
        let needed: f64 =
            Slot::ALL.iter().filter_map(|&slot| job.buffer_size(slot)).map(|size| size as f64).sum();
        let mut row = Row {
            name: name.into(),
            dtype,
            small: shapes::is_small(workload),
            is_median: ["median", "decile"].contains(&workload.op.as_str()),
            bytes: needed,
            bytes_an_output: needed / job.output().element_count() as f64,
            figures: Figures::default(),
        };
        let (figures, mut earlier_buffers) = (&mut row.figures, Vec::new());
        for dispatch in Program::new(job, &target)?.dispatches() {
            let (buffers, [workgroups, ..]) = (dispatch.buffers(), dispatch.workgroups());
            let kernel = match self.kernels.entry(dispatch.wgsl()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.driver.compile(dispatch)?),
            };
            let profile =
                machine::profile(&kernel.assembly, dispatch.uniform(), workgroups, kernel.group_size);
            if self.listing && profile.is_err() {
                println!("{}", kernel.assembly);
            }
            let profile = profile.with_context(|| dispatch.name())?;
            figures.workgroups.push(workgroups);
            figures.trips += profile.trips;
            figures.sectors = [0, 1].map(|side| figures.sectors[side] + profile.sectors[side]);
            figures.fetched[0] += profile.fetched;
            for (text, count) in profile.issued {
                figures.instructions += count / needed;
                if self.listing {
                    println!("{:8.2}  {text}", count / f64::from(workgroups * kernel.group_size));
                }
            }
            figures.registers = figures.registers.max(kernel.registers);
            figures.spilled = [0, 1].map(|maker| figures.spilled[maker].max(kernel.spilled[maker]));
            figures.milliseconds = figures.milliseconds.max(kernel.milliseconds);
            // The dispatches of one pass have the same bindings, and go through them once between them.
            if buffers != earlier_buffers {
                figures.kernels.push(dispatch.name());
                let read = buffers.iter().filter(|buffer| profile.bindings.contains(&buffer.index));
                figures.fetched[1] += read.map(|buffer| buffer.size as f64).sum::<f64>();
                figures.traffic += buffers.iter().map(|buffer| buffer.size as f64).sum::<f64>() / needed;
            }
            earlier_buffers = buffers;
        }
        Ok(row)
    }
}
