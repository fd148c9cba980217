//! The integration tests, as one program so that they link once.

mod arithmetic;
mod arrays;
mod axes;
mod back;
mod binding;
mod cache;
mod chains;
mod choice;
mod compiling;
mod coverage;
mod descriptor;
mod differences;
mod errors;
mod examples;
mod families;
mod faults;
mod footprints;
mod fragments;
mod frameworks;
mod fuzz;
mod getters;
#[cfg(all(feature = "image", feature = "ndarray"))]
mod interop;
mod large;
mod masks;
mod medians;
mod mipmaps;
mod names;
mod own_memory;
mod peaks;
mod pictures;
mod positions;
mod program;
mod pyramids;
mod result_types;
mod rois;
mod shaders;
mod shapes;
mod slabs;
mod statistics;
#[path = "../support/mod.rs"]
#[allow(dead_code, reason = "the rest is for the CPU's tests")]
mod support;
mod textures;
mod transfers;
mod weights;
#[cfg(feature = "wgpu30")]
mod wgpu30;
mod wider;
mod widths;
mod worked;
