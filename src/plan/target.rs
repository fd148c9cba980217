//! What the planner knows about a device.

use super::Family;
use crate::names::named_enum;

named_enum! {
    /// The kinds of device that want different tile sizes and thread counts.
    #[derive(Default)]
    pub enum DeviceClass for descriptor "device class" {
        /// A real GPU.
        #[default]
        Hardware = "hardware",
        /// A driver that runs shaders on the CPU, such as lavapipe, SwiftShader or WARP.
        Software = "software",
    }
}

/// The device that a [`Program`](crate::Program) is planned for.
///
/// The default is a real GPU at WebGPU's default limits. No kernel needs a feature, more than
/// 4 storage buffers, more than 128 threads in a workgroup or more than 16,352 bytes of its memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Target {
    pub(crate) class: DeviceClass,
    pub(crate) family: Option<Family>,
    pub(crate) max_binding_size: u64,
    pub(crate) max_buffer_size: u64,
    pub(crate) is_compatibility: bool,
    pub(crate) width: u32,
    /// Whether the device works in the host's memory, so that host calls needn't copy into and out of its own.
    pub(crate) shares_memory: bool,
}

impl Target {
    /// A device of this class at WebGPU's default limits.
    pub fn new(class: DeviceClass) -> Self {
        Self {
            class,
            family: None,
            max_binding_size: 128 << 20,
            max_buffer_size: 256 << 20,
            is_compatibility: false,
            shares_memory: false,
            width: class.tuning().width,
        }
    }

    /// Sets how many threads it takes to keep the device busy. A smaller job is shared among more threads than would
    /// do it with the least work. The default for a real GPU is 32,768, which suits a laptop's.
    ///
    /// With a width of 0, every job is planned as a large one, and no kernel depends on the batch size.
    pub fn with_width(self, threads: u32) -> Self {
        Self { width: threads, ..self }
    }

    /// Sets the device's largest storage binding, in bytes.
    pub fn with_max_storage_buffer_binding_size(self, bytes: u64) -> Self {
        Self { max_binding_size: bytes, ..self }
    }

    /// Sets the device's largest buffer, in bytes.
    pub fn with_max_buffer_size(self, bytes: u64) -> Self {
        Self { max_buffer_size: bytes, ..self }
    }

    /// Plans for a device in WebGPU's compatibility mode. There, two levels of a texture never meet in a dispatch,
    /// and the formats that the mode lacks are refused.
    pub fn in_compatibility_mode(self) -> Self {
        Self { is_compatibility: true, ..self }
    }

    /// Uses this family wherever it can do the job, even if another would be faster. This is for
    /// tests and benchmarks.
    pub fn with_family(self, family: Family) -> Self {
        Self { family: Some(family), ..self }
    }

    /// The kind of device.
    pub fn class(&self) -> DeviceClass {
        self.class
    }

    /// How many threads keep the device busy.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The family that is forced, if one is.
    pub fn family(&self) -> Option<Family> {
        self.family
    }

    /// The device's largest storage binding, in bytes.
    pub fn max_storage_buffer_binding_size(&self) -> u64 {
        self.max_binding_size
    }

    /// The device's largest buffer, in bytes.
    pub fn max_buffer_size(&self) -> u64 {
        self.max_buffer_size
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::new(DeviceClass::default())
    }
}
