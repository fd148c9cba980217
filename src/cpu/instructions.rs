//! The instruction set that the vector code runs in.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::{Error, Result};

/// Names the widest instruction set that may be used, so that tests and benchmarks can try each.
const VARIABLE: &str = "WGPU_POOLING_SIMD";

/// `None` if the variable names no instruction set.
static CHOSEN: LazyLock<Option<Level>> = LazyLock::new(|| {
    let widest = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
        let named = match name.to_str()? {
            "sse2" => widest.as_sse2().map(Level::Sse2),
            "sse4.2" => widest.as_sse4_2().map(Level::Sse4_2),
            "avx2" => widest.as_avx2().map(Level::Avx2),
            "avx512" => widest.as_avx512().map(Level::Avx512),
            _ => return None,
        };
        return named.or(Some(widest));
    }
    Some(widest)
});

#[inline(always)]
pub fn level() -> Level {
    CHOSEN.unwrap_or(Level::baseline())
}

pub fn check() -> Result<()> {
    let unknown = || Error::descriptor(VARIABLE, "it must be sse2, sse4.2, avx2 or avx512");
    CHOSEN.map(drop).ok_or_else(unknown)
}

/// The name of the one in use.
pub fn name() -> String {
    format!("{:?}", level()).split(['(', ' ']).next().unwrap_or_default().to_owned()
}
