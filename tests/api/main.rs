//! Compiling ahead, reading descriptions back, and results in the caller's own memory.

mod compiling;
mod getters;
mod own_memory;
