//! `wgpu_pooling._native`: NumPy's arrays and Python's keywords, turned into the crate's jobs.
//! `wgpu_pooling/_native.pyi` gives the functions' types.

mod arrays;
mod back;
mod backend;
mod chunks;
mod errors;
mod forward;
mod keywords;
mod memory;
mod peaks;
mod request;
mod rois;
mod strided;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        back::{backward, unpool},
        backend::{check_backend, device_name},
        chunks::{Plan, cut, levels, plan},
        forward::pool,
        keywords::from_pytorch,
        peaks::peaks,
        request::for_mask,
        rois::rois,
    };
}
