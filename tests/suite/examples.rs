//! The examples, each of which has a test of its own.
#![allow(clippy::duplicate_mod, reason = "several of them have the module `common`")]
#![allow(dead_code, reason = "some tests leave `main` out")]

#[path = "../../examples/depth_pyramid.rs"]
mod depth_pyramid;
#[path = "../../examples/first_call.rs"]
mod first_call;
#[path = "../../examples/opening.rs"]
mod opening;
#[path = "../../examples/own_device.rs"]
mod own_device;
#[cfg(feature = "ndarray")]
#[path = "../../examples/peaks.rs"]
mod peaks;
#[cfg(feature = "image")]
#[path = "../../examples/photo.rs"]
mod photo;
#[path = "../../examples/segnet.rs"]
mod segnet;
#[path = "../../examples/sppf.rs"]
mod sppf;
#[path = "../../examples/volume.rs"]
mod volume;
