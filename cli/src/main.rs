//! The `wgpu-pooling` command.

mod array;
mod axes;
mod back;
mod backend;
mod batch;
mod bench;
mod case;
mod check;
mod common;
mod devices;
mod files;
mod filter;
mod format;
mod image_command;
mod messages;
mod meta;
mod npy;
mod options;
mod panics;
mod peaks;
mod picture;
mod prebuild;
mod pyramid;
mod raster;
mod rounding;
mod run;
mod shader;
mod sink;
mod slabs;
mod source;
mod step;
mod steps;
mod tiff;
mod trial;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;
use messages::{AlreadyReported, say};

/// Max, average, median and mode pooling of pictures, stacks and arrays, on the CPU or a GPU.
#[derive(Parser)]
#[command(name = "wgpu-pooling", version)]
enum Command {
    Image(image_command::Image),
    Run(run::Run),
    Filter(filter::Filter),
    Pyramid(pyramid::Pyramid),
    Peaks(peaks::Peaks),
    Backward(back::Backward),
    Unpool(back::Unpool),
    Shader(shader::Shader),
    Prebuild(prebuild::Prebuild),
    Check(check::Check),
    Bench(bench::Bench),
    Trial(trial::Trial),
    /// The process that `trial` runs kernels in.
    #[command(hide = true)]
    TrialWorker,
    /// List the GPU adapters and the CPU here, and mark the one that would be used.
    Devices,
}

fn main() -> ExitCode {
    panics::silence_expected();
    let result = match Command::parse() {
        Command::Image(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Filter(command) => command.run(),
        Command::Pyramid(command) => command.run(),
        Command::Peaks(command) => command.run(),
        Command::Backward(command) => command.run(),
        Command::Unpool(command) => command.run(),
        Command::Shader(command) => command.run(),
        Command::Prebuild(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Trial(command) => command.run(),
        Command::TrialWorker => trial::serve(),
        Command::Devices => devices::run(),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    // Someone who pipes into `head` has seen all that they want.
    let closed = error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe);
    if !closed && !error.is::<AlreadyReported>() {
        say!("error: {error:#}");
    }
    ExitCode::FAILURE
}
