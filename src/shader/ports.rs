//! The fragments that each port gets a copy of: how it reaches memory, and what its bits mean.

use super::compose::Module;
use super::textures;
use crate::plan::kernel::{Alignment, Framing, Kernel, Port, Storage};
use crate::{Border, DType};

fn name(port: Port) -> &'static str {
    match port {
        Port::Input => "input",
        Port::InputAux => "input_aux",
        Port::Mask => "mask",
        Port::Output => "output",
        Port::OutputAux => "output_aux",
        Port::Weights => "weights",
    }
}

/// Declares the bindings, and a `read_` or `write_` function for every port.
pub fn memory(module: &mut Module, kernel: &Kernel) {
    for (index, &Storage { packet_words, writable, atomic }) in (1..).zip(&kernel.bindings) {
        let access = if writable { "read_write" } else { "read" };
        let packet = match packet_words {
            1 if atomic => "atomic<u32>",
            1 => "u32",
            2 => "vec2<u32>",
            _ => "vec4<u32>",
        };
        module.declare(format_args!(
            "@group(0) @binding({index}) var<storage, {access}> buffer{index}: array<{packet}>;"
        ));
    }
    // A load that spans pixels may reach into a border, and so past the ends of the binding.
    module.flag("LOADS_STRAY", kernel.recipe.framing.is_some_and(|framing| framing.strays != [0; 2]));
    module.include(fragment!("memory/packets"));
    // Every traversal names the other ports, whether it has them or not.
    for port in
        Port::ALL.into_iter().filter(|&port| port != Port::Weights || kernel.ports[port as usize].is_some())
    {
        one_port(module, kernel, port);
    }
}

fn one_port(module: &mut Module, kernel: &Kernel, port: Port) {
    let (name, access) = (name(port), kernel.ports[port as usize]);
    let constant = |what: &str| format!("{}_{what}", name.to_ascii_uppercase());
    let bound_texture = kernel.texture_bindings().find(|(bound, ..)| *bound == port);
    let texel_type =
        kernel.recipe.sink.filter(|_| port.is_written()).map_or(kernel.recipe.input, |sink| sink.output);
    let bits = match (access, bound_texture) {
        (Some(access), _) => access.bits,
        (None, Some(_)) => 8 * texel_type.size() as u32,
        (None, None) => 32,
    };
    let (phase, slack) = match access.map(|access| access.alignment) {
        Some(Alignment::Phase(phase)) => (phase, 0),
        Some(Alignment::Anywhere) => (0, 32 / bits - 1),
        Some(Alignment::Apart) | None => (0, 0),
    };
    module.number(&constant("LANES"), kernel.recipe.lanes(port));
    module.number(&constant("BITS"), bits);
    module.number(&constant("PHASE"), phase);
    module.include_renamed(fragment!("memory/port"), &[("port", name)]);

    match bound_texture {
        Some((Port::Input, index, access)) => return textures::read(module, index, access, texel_type),
        Some((_, index, access)) => return textures::write(module, index, access, kernel.recipe.levels()),
        None => {}
    }
    let Some(access) = access else {
        let absent = if port.is_written() {
            fragment!("memory/write_absent")
        } else {
            fragment!("memory/read_absent")
        };
        return module.include_renamed(absent, &[("port", name)]);
    };
    let Storage { packet_words, atomic, .. } = kernel.bindings[access.binding];
    module.number(&constant("PACKET_WORDS"), packet_words);
    module.number(&constant("SLACK"), slack);
    let fragments: &[&str] = match (port.is_written(), atomic, access.alignment) {
        (false, false, Alignment::Apart) => &[fragment!("memory/words"), fragment!("memory/read_apart")],
        (false, false, _) => &[fragment!("memory/words"), fragment!("memory/read")],
        (false, true, Alignment::Apart) => {
            &[fragment!("memory/words_atomic"), fragment!("memory/read_apart")]
        }
        (false, true, _) => &[fragment!("memory/words_atomic"), fragment!("memory/read")],
        (true, true, _) => &[fragment!("memory/write_shared")],
        (true, false, Alignment::Phase(_)) => &[fragment!("memory/write_aligned")],
        (true, false, _) => &[fragment!("memory/write_owned")],
    };
    let (binding, width) = (format!("buffer{}", access.binding + 1), packet_words.to_string());
    for fragment in fragments {
        module.include_renamed(fragment, &[("port", name), ("binding", &binding), ("width", &width)]);
    }
}

/// Defines `read_padded`, which reads the input together with its border.
pub fn frame(module: &mut Module, kernel: &Kernel) {
    let Some(Framing { border, folds, strays }) = kernel.recipe.framing else {
        return module.include(fragment!("memory/unframed"));
    };
    module.flag("CONSTANT", matches!(border, Border::Constant(_)));
    module.flag("MIRRORS", matches!(border, Border::Reflect | Border::Symmetric));
    module.flag("FOLDS", folds);
    module.number("STRAYS_BEFORE", strays[0]);
    module.number("STRAYS_AFTER", strays[1]);
    module.flag("REPEATS_EDGE", border == Border::Symmetric);
    module.flag("SPANS_PIXELS", kernel.recipe.shape.loads_span_pixels());
    if kernel.ports[Port::Input as usize].is_some() {
        module.include(fragment!("memory/element"));
    }
    module.include(fragment!("memory/frame"));
}

/// Defines how the elements that go through `port` are ranked, decoded and encoded.
pub fn element(module: &mut Module, port: Port, dtype: DType) {
    let fragments: &[&str] = match dtype {
        DType::F32 => &[fragment!("element/f32"), fragment!("element/float")],
        DType::F16 => &[fragment!("element/f16"), fragment!("element/float")],
        DType::Bf16 => &[fragment!("element/bf16"), fragment!("element/float")],
        DType::U8 | DType::I8 | DType::U16 | DType::I16 => &[fragment!("element/integer")],
        DType::U32 | DType::I32 => &[fragment!("element/word")],
        DType::F64 | DType::U64 | DType::I64 => unreachable!("no kernel has a 64-bit type"),
    };
    let prefix = name(port).to_ascii_uppercase();
    if !dtype.is_float() {
        module.number(&format!("{prefix}_SIGN"), dtype.keys().sign as u32);
        module.number(&format!("{prefix}_RANGE"), dtype.ones() as u32);
    }
    if let Some((lowest, highest)) = dtype.integer_range().filter(|_| !dtype.is_wide()) {
        let (lowest, highest) = (lowest as i32, highest as i32);
        module.declare(format_args!(
            "const {prefix}_LOWEST = {lowest}i;\nconst {prefix}_HIGHEST = {highest}i;"
        ));
    }
    for fragment in fragments {
        module.include_renamed(fragment, &[("port", name(port))]);
    }
}
