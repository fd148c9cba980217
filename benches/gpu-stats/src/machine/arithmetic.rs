//! The integer operations that kernels find their places with. Any other gives an unknown value.

/// The result of the operation `name`, which has lost its `s_` or `v_`, on 32-bit operands.
pub fn word(name: &str, [a, b, c]: [u32; 3]) -> Option<u32> {
    let [signed_a, signed_b, signed_c] = [a, b, c].map(u32::cast_signed);
    let low_24 = |value: u32| value & 0xff_ffff;
    let signed_24 = |value: u32| ((value << 8).cast_signed() >> 8).cast_unsigned();
    let field = |offset: u32, width: u32| a.wrapping_shr(offset) & !u32::MAX.unbounded_shl(width);
    Some(match name {
        "mov_b32" => a,
        "movk_i32" => i32::from(a as i16).cast_unsigned(),
        "not_b32" => !a,
        "brev_b32" | "bfrev_b32" => a.reverse_bits(),
        "ff1_i32_b32" => a.trailing_zeros(),
        "add_u32" | "add_i32" | "add_nc_u32" => a.wrapping_add(b),
        "sub_u32" | "sub_i32" | "sub_nc_u32" => a.wrapping_sub(b),
        "subrev_nc_u32" => b.wrapping_sub(a),
        "add3_u32" => a.wrapping_add(b).wrapping_add(c),
        "mul_i32" | "mul_lo_u32" => a.wrapping_mul(b),
        "mul_hi_u32" => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        "mul_u32_u24" | "mad_u32_u24" => low_24(a).wrapping_mul(low_24(b)).wrapping_add(c),
        "mul_i32_i24" | "mad_i32_i24" => signed_24(a).wrapping_mul(signed_24(b)).wrapping_add(c),
        "mad_u32_u16" => ((a & 0xffff) * (b & 0xffff)).wrapping_add(c),
        "and_b32" | "and_or_b32" => a & b | c,
        "andn2_b32" => a & !b,
        "or_b32" | "or3_b32" => a | b | c,
        "xor_b32" | "xor3_b32" => a ^ b ^ c,
        "xnor_b32" => !(a ^ b),
        "bfi_b32" => a & b | !a & c,
        "bfm_b32" => (1_u32.wrapping_shl(a) - 1).wrapping_shl(b),
        "bfe_u32" => field(b, c & 31),
        "pack_ll_b32_b16" => a & 0xffff | b << 16,
        "lshl_b32" | "lshl_or_b32" => a.wrapping_shl(b) | c,
        "lshl_add_u32" => a.wrapping_shl(b).wrapping_add(c),
        "add_lshl_u32" => a.wrapping_add(b).wrapping_shl(c),
        "lshl1_add_u32" => (a << 1).wrapping_add(b),
        "lshl2_add_u32" => (a << 2).wrapping_add(b),
        "lshl3_add_u32" => (a << 3).wrapping_add(b),
        "lshl4_add_u32" => (a << 4).wrapping_add(b),
        "lshlrev_b32" => b.wrapping_shl(a),
        "lshr_b32" => a.wrapping_shr(b),
        "lshrrev_b32" => b.wrapping_shr(a),
        "ashr_i32" => signed_a.wrapping_shr(b).cast_unsigned(),
        "ashrrev_i32" => signed_b.wrapping_shr(a).cast_unsigned(),
        "min_u32" => a.min(b),
        "max_u32" => a.max(b),
        "min3_u32" => a.min(b).min(c),
        "max3_u32" => a.max(b).max(c),
        "med3_u32" => a.min(b).max(a.max(b).min(c)),
        "min_i32" => signed_a.min(signed_b).cast_unsigned(),
        "max_i32" => signed_a.max(signed_b).cast_unsigned(),
        "med3_i32" => signed_a.min(signed_b).max(signed_a.max(signed_b).min(signed_c)).cast_unsigned(),
        _ => return None,
    })
}

/// The result of a scalar operation on masks of lanes.
pub fn mask(name: &str, [a, b]: [u64; 2]) -> Option<u64> {
    Some(match name {
        "mov" => a,
        "not" => !a,
        "and" => a & b,
        "andn2" => a & !b,
        "or" => a | b,
        "orn2" => a | !b,
        "xor" => a ^ b,
        "xnor" => !(a ^ b),
        "nor" => !(a | b),
        "nand" => !(a & b),
        _ => return None,
    })
}

/// The result of a comparison such as `lt_u32`.
pub fn compare(name: &str, a: u32, b: u32) -> Option<bool> {
    let (relation, order) = match name.split_once('_')? {
        (relation, "u32") => (relation, a.cmp(&b)),
        (relation, "i32") => (relation, a.cast_signed().cmp(&b.cast_signed())),
        _ => return None,
    };
    Some(match relation {
        "eq" => order.is_eq(),
        "ne" | "lg" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => return None,
    })
}
