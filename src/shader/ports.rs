//! The fragments that each port gets a copy of: how it reaches memory, and what its bits mean.

use super::compose::Module;
use crate::plan::kernel::{Kernel, Port, Storage};
use crate::{DType, TexelFormat};

fn name(port: Port) -> &'static str {
    match port {
        Port::Input => "input",
        Port::InputAux => "input_aux",
        Port::Mask => "mask",
        Port::Output => "output",
        Port::OutputAux => "output_aux",
    }
}

/// Declares the bindings, and a `read_` or `write_` function for every port.
pub fn memory(module: &mut Module, kernel: &Kernel) {
    for (index, &Storage { block_words, writable, atomic }) in (1..).zip(&kernel.bindings) {
        let access = if writable { "read_write" } else { "read" };
        let block = match block_words {
            1 if atomic => "atomic<u32>",
            1 => "u32",
            2 => "vec2<u32>",
            _ => "vec4<u32>",
        };
        module.declare(format_args!(
            "@group(0) @binding({index}) var<storage, {access}> buffer{index}: array<{block}>;"
        ));
    }
    if kernel.ports.iter().flatten().any(|access| access.aligned) {
        module.include(fragment!("memory/packing"));
    }

    for port in Port::ALL {
        let (name, lanes) = (name(port), kernel.recipe.lanes(port));
        let constant = |what: &str| format!("{}_{what}", name.to_ascii_uppercase());
        module.number(&constant("LANES"), lanes);
        if let Some((_, index, format)) = kernel.texture_bindings().find(|(bound, ..)| *bound == port) {
            module.number(&constant("TEXTURE_BINDING"), index);
            texture(module, port, format);
            continue;
        }
        let Some(access) = kernel.ports[port as usize] else {
            let absent = if port.is_written() {
                fragment!("memory/write_absent")
            } else {
                fragment!("memory/read_absent")
            };
            module.include_renamed(absent, &[("port", name)]);
            continue;
        };
        module.number(&constant("BITS"), access.bits);
        let atomic = kernel.bindings[access.binding].atomic;
        let fragments: &[&str] = match (port.is_written(), access.aligned, atomic) {
            (false, true, _) => &[fragment!("memory/read_aligned")],
            (false, false, false) => &[fragment!("memory/words"), fragment!("memory/read_unaligned")],
            (false, false, true) => &[fragment!("memory/words_atomic"), fragment!("memory/read_unaligned")],
            (true, true, _) => &[fragment!("memory/write_aligned")],
            (true, false, false) => &[fragment!("memory/write_owned")],
            (true, false, true) => {
                module.number(&constant("WORDS"), 1 + ((lanes - 1) * access.bits).div_ceil(32));
                &[fragment!("memory/write_shared")]
            }
        };
        let (binding, width) = (format!("buffer{}", access.binding + 1), access.bits.to_string());
        for fragment in [fragment!("memory/address")].iter().chain(fragments) {
            module.include_renamed(fragment, &[("port", name), ("binding", &binding), ("width", &width)]);
        }
    }
}

fn texture(module: &mut Module, port: Port, format: TexelFormat) {
    match format.stored_as().filter(|_| port.is_written()) {
        Some(stored) => {
            module.declare(format_args!("alias OutputTexture = texture_storage_2d<{stored}, write>;"));
            module.flag("ENCODES_SRGB", format == TexelFormat::Rgba8UnormSrgb);
            module.flag("STORES_HALVES", format == TexelFormat::Rgba16Float);
            module.include(fragment!("memory/write_texture"));
        }
        None => {
            module.number("TEXEL_CHANNELS", format.channels() as u32);
            module.include(fragment!("memory/read_texture"));
        }
    }
}

/// Defines how the elements that go through `port` are ranked, decoded and encoded.
pub fn element(module: &mut Module, port: Port, dtype: DType) {
    let fragments: &[&str] = match dtype {
        DType::F32 => &[fragment!("element/f32"), fragment!("element/float")],
        DType::F16 => &[fragment!("element/f16"), fragment!("element/float")],
        DType::Bf16 => &[fragment!("element/bf16"), fragment!("element/float")],
        DType::U8 | DType::I8 | DType::U16 | DType::I16 => &[fragment!("element/integer")],
    };
    if let Some((lowest, highest)) = dtype.integer_range() {
        let prefix = name(port).to_ascii_uppercase();
        module.declare(format_args!(
            "const {prefix}_LOWEST = {lowest}i;\nconst {prefix}_HIGHEST = {highest}i;"
        ));
    }
    for fragment in fragments {
        module.include_renamed(fragment, &[("port", name(port))]);
    }
}
