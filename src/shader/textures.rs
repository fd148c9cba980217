//! The fragments that read and write textures.

use super::compose::Module;
use crate::geometry::Mapping;
use crate::plan::kernel::TextureAccess;
use crate::tensor::{Coding, Form};
use crate::{DType, Paint, Reduce, TexelFormat};

fn load(module: &mut Module, index: u32, format: TexelFormat, form: Form) {
    let fragment = match form {
        Form::Flat => fragment!("texture/load_flat"),
        Form::Layered => fragment!("texture/load_layered"),
        Form::Volume => fragment!("texture/load_volume"),
        Form::Multisampled => fragment!("texture/load_multisampled"),
        Form::External => fragment!("texture/load_external"),
    };
    module.number("INPUT_TEXTURE_BINDING", index);
    module.include_renamed(fragment, &[("scalar", format.scalar())]);
}

/// Reads a texture as elements of `dtype`.
pub fn read(module: &mut Module, index: u32, access: TextureAccess, dtype: DType) {
    let TextureAccess { format, form, mapping, channels, samples: (samples, resolved_by), .. } = access;
    module
        .declare(format_args!("alias Channel = {};", if dtype.is_float() { "f32" } else { format.scalar() }));
    module.number("TEXEL_CHANNELS", format.channels() as u32);
    module.number("TENSOR_CHANNELS", channels);
    module.number("SAMPLES", samples);
    module.flag("ADDS_SAMPLES", matches!(resolved_by, Some(Reduce::Avg | Reduce::Sum)));
    module.flag("AVERAGES_SAMPLES", resolved_by == Some(Reduce::Avg));
    module.flag("LOWEST_SAMPLE_WINS", resolved_by == Some(Reduce::Min));
    module.flag("READS_RANGE", mapping == Mapping::Range);
    module.flag("READS_BYTES", format.is_bytes() && !dtype.is_float());
    module.flag("READS_VOLUME", form == Form::Volume);
    load(module, index, format, form);
    module.include(fragment!("texture/read"));
}

pub fn write(module: &mut Module, index: u32, access: TextureAccess, levels: u32) {
    let TextureAccess { format, form, mapping, has_painted_range, .. } = access;
    let stored = format.stored_as().expect("an output's format can be stored");
    let (kind, store) = match form {
        Form::Layered => ("2d_array", fragment!("texture/store_layered")),
        Form::Volume => ("3d", fragment!("texture/store_volume")),
        _ => ("2d", fragment!("texture/store_flat")),
    };
    for index in index..index + levels {
        module.declare(format_args!(
            "@group(0) @binding({index}) var texture{index}: texture_storage_{kind}<{stored}, write>;"
        ));
    }
    module.declare(format_args!("alias Stored = vec4<{}>;", format.scalar()));
    // A pyramid's kernel names four levels. It never calls the stores of those that it doesn't have.
    for (level, role) in (0..if levels > 1 { 4 } else { 1 }).zip(["first", "second", "third", "fourth"]) {
        let binding = format!("texture{}", index + level.min(levels - 1));
        module.include_renamed(store, &[("role", role), ("binding", &binding)]);
    }
    module.flag("ENCODES_SRGB", format != stored);
    module.flag("STORES_BYTES", format.is_bytes());
    module.flag("STORES_HALVES", format == TexelFormat::Rgba16Float);
    module.flag("STORES_INTEGERS", format.is_integer());
    module.flag("HAS_PAINTED_RANGE", has_painted_range);
    module.flag("PAINTS_GREY", mapping == Mapping::Painted(Paint::Grey));
    module.flag("PAINTS_ALPHA", mapping == Mapping::Painted(Paint::Alpha));
    module.flag("WRITES_RANGE", mapping == Mapping::Range);
    module.include(fragment!("texture/write"));
}

/// The shader that draws a level of the stand-in of a texture in this `format`.
pub fn drawing(format: TexelFormat, form: Form) -> String {
    let mut module = Module::default();
    load(&mut module, 0, format, form);
    module.include_renamed(fragment!("mipmaps/draw"), &[("scalar", format.scalar())]);
    module.specialized()
}

/// The one that packs it.
pub fn packing(format: TexelFormat, form: Form) -> String {
    let (mut module, widths, coding) = (Module::default(), format.widths(), format.coding());
    let mut shifts = [0, 1, 2, 3].map(|channel| widths[..channel].iter().sum());
    if format.is_bgra() {
        shifts.swap(0, 2);
    }
    module.vector("WIDTHS", widths);
    module.vector("SHIFTS", shifts);
    module.number("TEXEL_BITS", widths.iter().sum());
    module.flag("FLOAT", coding == Coding::Float);
    module.flag("SHARED_EXPONENT", coding == Coding::SharedExponent);
    module.flag("NORMALISED", matches!(coding, Coding::Normalised { .. }));
    module.flag(
        "SIGNED",
        matches!(coding, Coding::Normalised { signed: true } | Coding::Integer { signed: true }),
    );
    load(&mut module, 0, format, form);
    module.include(fragment!("mipmaps/pack"));
    module.specialized()
}
