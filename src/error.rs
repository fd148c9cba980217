//! The crate's one error type.

use crate::Slot;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The advice of [`Error::NoAdapter`] when there are adapters, and none of them is of any use.
pub(crate) const NO_COMPUTE_SHADERS: &str = "Those that could be chosen have no compute shaders, which need Vulkan, Metal, Direct3D 12, OpenGL 4.3 or OpenGL ES 3.1.";

/// Why a call was refused or failed. The message names the field and the numbers involved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The descriptor is malformed, contradicts itself or doesn't suit the tensor.
    #[error("invalid {key}: {reason}")]
    #[non_exhaustive]
    Descriptor {
        /// The key at fault, as JSON spells it.
        key: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A tensor's description is impossible, or disagrees with its data or with the operation.
    #[error("invalid {field}: {reason}")]
    #[non_exhaustive]
    Tensor {
        /// The part at fault, such as `shape` or `quantization`.
        field: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// The call is valid, but too large for this device or for memory.
    #[error("{what} is {needed}, over the limit of {limit}")]
    #[non_exhaustive]
    Limit {
        /// The quantity that is too large.
        what: String,
        /// How much the call needs.
        needed: u64,
        /// How much there is.
        limit: u64,
    },
    /// The host couldn't allocate a tensor.
    #[error("not enough memory for a tensor of {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: u64,
    },
    /// A buffer or texture is missing, too small, misaligned, lacks a usage or overlaps another.
    #[error("cannot bind {slot}: {reason}")]
    #[non_exhaustive]
    Binding {
        /// The slot at fault.
        slot: Slot,
        /// What is wrong with its buffer.
        reason: String,
    },
    /// No GPU or software driver with compute shaders was found.
    #[error("no GPU adapter was found. {advice}")]
    #[non_exhaustive]
    NoAdapter {
        /// What to install on this platform.
        advice: &'static str,
    },
    /// The device failed: it was lost, ran out of memory, can't compute or didn't finish a call, or its
    /// driver rejected a kernel.
    #[error("the device failed: {reason}")]
    #[non_exhaustive]
    Device {
        /// What the driver said.
        reason: String,
    },
    /// The call needs code that one of the npm package's light modules lacks.
    #[cfg(pooling_light)]
    #[error("this call needs the whole WebAssembly module")]
    LeftOut,
}

impl Error {
    /// A name for the kind of error that stays the same in every release.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Descriptor { .. } => "descriptor",
            Self::Tensor { .. } => "tensor",
            Self::Limit { .. } => "limit",
            Self::OutOfMemory { .. } => "outOfMemory",
            Self::Binding { .. } => "binding",
            Self::NoAdapter { .. } => "noAdapter",
            Self::Device { .. } => "device",
            #[cfg(pooling_light)]
            Self::LeftOut => "wasm",
        }
    }

    pub(crate) fn descriptor(key: &str, reason: impl Into<String>) -> Self {
        Self::Descriptor { key: key.into(), reason: reason.into() }
    }

    pub(crate) fn tensor(field: &'static str, reason: impl Into<String>) -> Self {
        Self::Tensor { field, reason: reason.into() }
    }

    pub(crate) fn binding(slot: Slot, reason: impl Into<String>) -> Self {
        Self::Binding { slot, reason: reason.into() }
    }

    /// Refuses `needed` if it is over `limit`.
    pub(crate) fn check_limit(what: impl std::fmt::Display, needed: u64, limit: u64) -> Result<()> {
        if needed > limit {
            return Err(Self::Limit { what: what.to_string(), needed, limit });
        }
        Ok(())
    }
}
