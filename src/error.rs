//! The crate's one error type.

use crate::Slot;
use crate::names::named_enum;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

named_enum! {
    /// What a program may want to do about an [`Error`]. It is finer than the error's [`code`](Error::code).
    pub enum ErrorKind for descriptor "kind" {
        /// A value is malformed, or doesn't suit the rest of the call.
        Invalid = "invalid",
        /// A descriptor has a key that doesn't exist.
        UnknownKey = "unknownKey",
        /// An axis of an array may be colours, so the call must say which axes to pool.
        AmbiguousAxes = "ambiguousAxes",
        /// The call is valid, but too large for this device or this budget.
        OverLimit = "overLimit",
        /// The call is valid, but no GPU can run it. The CPU can.
        BeyondGpus = "beyondGpus",
        /// The call needs a part of the crate whose feature is off.
        NotBuilt = "notBuilt",
        /// The host is out of memory.
        OutOfMemory = "outOfMemory",
        /// There is no GPU adapter.
        NoAdapter = "noAdapter",
        /// There are GPU adapters, and none of them has compute shaders.
        NoComputeShaders = "noComputeShaders",
        /// The device failed.
        Device = "device",
        /// The caller's [`Progress`](crate::Progress) stopped the call.
        Cancelled = "cancelled",
    }
}

/// What an [`Error`] says, for programs to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// What kind of error it is.
    pub kind: ErrorKind,
    /// The axis of the caller's shape that is at fault, if one is.
    pub axis: Option<usize>,
    /// The whole number that is at fault, if one is.
    pub value: Option<i64>,
    /// The bound that the number is beyond.
    pub limit: Option<i64>,
}

impl Facts {
    fn of(kind: ErrorKind) -> Self {
        Self { kind, axis: None, value: None, limit: None }
    }
}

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
        /// The same, for programs.
        facts: Facts,
    },
    /// A tensor's description is impossible, or disagrees with its data or with the operation.
    #[error("invalid {field}: {reason}")]
    #[non_exhaustive]
    Tensor {
        /// The part at fault, such as `shape` or `quantization`.
        field: &'static str,
        /// What is wrong with it.
        reason: String,
        /// The same, for programs.
        facts: Facts,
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
        /// The same, for programs.
        facts: Facts,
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
        /// The same, for programs.
        facts: Facts,
    },
    /// The device failed: it was lost, ran out of memory, can't compute or didn't finish a call, or its
    /// driver rejected a kernel.
    #[error("the device failed: {reason}")]
    #[non_exhaustive]
    Device {
        /// What the driver said.
        reason: String,
    },
    /// The caller's [`Progress`](crate::Progress) stopped the call.
    #[error("the call was cancelled")]
    Cancelled,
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
            Self::Cancelled => "cancelled",
        }
    }

    /// The key, the part of a tensor or the slot that is at fault, if one is.
    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Descriptor { key, .. } => Some(key),
            Self::Tensor { field, .. } => Some(field),
            Self::Binding { slot, .. } => Some(slot.name()),
            Self::Limit { .. }
            | Self::OutOfMemory { .. }
            | Self::NoAdapter { .. }
            | Self::Device { .. }
            | Self::Cancelled => None,
        }
    }

    /// Its kind, and the axis, the value and the limit that its message names.
    ///
    /// ```
    /// use wgpu_pooling::{ErrorKind, Pool};
    ///
    /// let facts = Pool::max(5).output_shape(&[1, 3, 8, 4]).unwrap_err().facts();
    /// assert_eq!((facts.kind, facts.axis, facts.value, facts.limit), (ErrorKind::Invalid, Some(3), Some(5), Some(4)));
    /// ```
    pub fn facts(&self) -> Facts {
        match self {
            Self::Descriptor { facts, .. }
            | Self::Tensor { facts, .. }
            | Self::Limit { facts, .. }
            | Self::NoAdapter { facts, .. } => *facts,
            Self::OutOfMemory { bytes } => {
                Facts { value: Some(saturated(*bytes)), ..Facts::of(ErrorKind::OutOfMemory) }
            }
            Self::Binding { .. } => Facts::of(ErrorKind::Invalid),
            Self::Device { .. } => Facts::of(ErrorKind::Device),
            Self::Cancelled => Facts::of(ErrorKind::Cancelled),
        }
    }

    /// The kind among its [`facts`](Self::facts).
    pub fn kind(&self) -> ErrorKind {
        self.facts().kind
    }

    /// The error of a [`Runtime`](crate::Runtime) that can't be opened because there is no adapter.
    pub fn no_adapter(advice: &'static str) -> Self {
        Self::NoAdapter { advice, facts: Facts::of(ErrorKind::NoAdapter) }
    }

    /// The error of a [`Runtime`](crate::Runtime) whose device has failed.
    pub fn device(reason: impl std::fmt::Display) -> Self {
        Self::Device { reason: reason.to_string() }
    }

    pub(crate) fn descriptor(key: &str, reason: impl Into<String>) -> Self {
        Self::Descriptor { key: key.into(), reason: reason.into(), facts: Facts::of(ErrorKind::Invalid) }
    }

    pub(crate) fn tensor(field: &'static str, reason: impl Into<String>) -> Self {
        Self::Tensor { field, reason: reason.into(), facts: Facts::of(ErrorKind::Invalid) }
    }

    pub(crate) fn binding(slot: Slot, reason: impl Into<String>) -> Self {
        Self::Binding { slot, reason: reason.into() }
    }

    /// Says which step of a chain, counted from 1, is at fault.
    pub(crate) fn in_step(mut self, number: usize) -> Self {
        if let Self::Descriptor { reason, .. } | Self::Tensor { reason, .. } = &mut self {
            *reason += &format!(" (in step {number})");
        }
        self
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        self.changing(|facts| facts.kind = kind)
    }

    pub(crate) fn with_axis(self, axis: usize) -> Self {
        self.changing(|facts| facts.axis = Some(axis))
    }

    pub(crate) fn with_value(self, value: impl Into<i64>) -> Self {
        self.changing(|facts| facts.value = Some(value.into()))
    }

    pub(crate) fn with_limit(self, limit: impl Into<i64>) -> Self {
        self.changing(|facts| facts.limit = Some(limit.into()))
    }

    fn changing(mut self, change: impl FnOnce(&mut Facts)) -> Self {
        if let Self::Descriptor { facts, .. }
        | Self::Tensor { facts, .. }
        | Self::Limit { facts, .. }
        | Self::NoAdapter { facts, .. } = &mut self
        {
            change(facts);
        }
        self
    }

    /// Refuses `needed` if it is over `limit`.
    pub(crate) fn check_limit(what: impl std::fmt::Display, needed: u64, limit: u64) -> Result<()> {
        if needed > limit {
            let error =
                Self::Limit { what: what.to_string(), needed, limit, facts: Facts::of(ErrorKind::OverLimit) };
            return Err(error.with_value(saturated(needed)).with_limit(saturated(limit)));
        }
        Ok(())
    }
}

fn saturated(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
