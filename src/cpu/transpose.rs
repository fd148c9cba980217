//! Transposes a matrix of elements of any size, a square of 16-byte vectors at a time.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u16x8, u32x4, u64x2};

use super::vectors::vectorized;

/// `from` has `rows` of `columns` elements, and the rows of `from` and of `into` are `pitches` elements apart.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub pitches: [usize; 2],
    pub element_size: usize,
}

/// If the rows of `into` are shorter than a vector, whatever lies between and just after them may be overwritten.
pub fn transpose(from: &[u8], matrix: Matrix, into: &mut [u8]) {
    let Matrix { rows, columns, pitches, element_size } = matrix;
    if (rows == 1 && pitches[1] == 1) || (columns == 1 && pitches[0] == 1) {
        let length = rows * columns * element_size;
        return into[..length].copy_from_slice(&from[..length]);
    }
    vectorized!(simd => match element_size {
        1 => squares::<_, u8x16<_>, 16>(simd, from, matrix, into),
        2 => squares::<_, u16x8<_>, 8>(simd, from, matrix, into),
        4 => squares::<_, u32x4<_>, 4>(simd, from, matrix, into),
        _ => squares::<_, u64x2<_>, 2>(simd, from, matrix, into),
    });
}

/// The last square along a side overlaps the one before it, or reaches past a side that is shorter than itself.
#[inline(always)]
fn squares<S: Simd, V: SimdBase<S, ByteVector = u8x16<S>>, const SIDE: usize>(
    simd: S,
    from: &[u8],
    Matrix { rows, columns, pitches, .. }: Matrix,
    into: &mut [u8],
) {
    let (size, [from_pitch, into_pitch]) = (16 / SIDE, pitches);
    let starts = |length: usize| {
        (0..length.div_ceil(SIDE)).map(move |number| (number * SIDE).min(length.saturating_sub(SIDE)))
    };
    for row in starts(rows) {
        for column in starts(columns) {
            let mut square = [V::from_bytes(u8x16::splat(simd, 0)); SIDE];
            for (step, vector) in square.iter_mut().enumerate() {
                let rest = &from[((row + step).min(rows - 1) * from_pitch + column) * size..];
                *vector = V::from_bytes(u8x16::load_array(
                    simd,
                    rest.first_chunk().copied().unwrap_or_else(|| padded(rest)),
                ));
            }
            for _ in 0..SIDE.ilog2() {
                let before = square;
                for pair in 0..SIDE / 2 {
                    (square[2 * pair], square[2 * pair + 1]) =
                        before[pair].interleave(before[pair + SIDE / 2]);
                }
            }
            for (step, vector) in square.into_iter().enumerate() {
                if column + step < columns {
                    let rest = &mut into[((column + step) * into_pitch + row) * size..];
                    match rest.first_chunk_mut() {
                        Some(whole) => *whole = vector.to_bytes().to_array(),
                        None => store_part(vector.to_bytes().to_array(), rest),
                    }
                }
            }
        }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 16] {
    let mut whole = [0; 16];
    whole[..bytes.len()].copy_from_slice(bytes);
    whole
}

#[cold]
fn store_part(bytes: [u8; 16], into: &mut [u8]) {
    into.copy_from_slice(&bytes[..into.len()]);
}
