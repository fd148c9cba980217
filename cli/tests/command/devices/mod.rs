//! What goes wrong only on real devices, provoked on Mesa's software drivers.
//!
//! These tests need a C compiler, lavapipe, and Mesa's EGL and GL drivers, so they are for Linux.

mod adapters;
mod loss;
mod machine;
mod submissions;
mod trial;
