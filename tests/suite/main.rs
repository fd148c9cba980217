//! The integration tests, as one program so that they link once.

mod arithmetic;
mod back;
mod binding;
mod cache;
mod coverage;
mod descriptor;
mod differences;
mod families;
mod faults;
mod fragments;
mod frameworks;
mod fuzz;
#[cfg(all(feature = "image", feature = "ndarray"))]
mod interop;
mod large;
mod masks;
mod peaks;
mod program;
mod pyramids;
mod shaders;
mod shapes;
mod slabs;
#[path = "../support/mod.rs"]
#[allow(dead_code, reason = "the rest is for the CPU's tests")]
mod support;
mod textures;
mod wider;
mod worked;
