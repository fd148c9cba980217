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
        let sources: [_; SIDE] =
            std::array::from_fn(|step| &from[(row + step).min(rows - 1) * from_pitch * size..]);
        // No source is shorter than the last.
        let length = sources[SIDE - 1].len();
        let shortened = sources.map(|source| &source[..length]);
        for column in starts(columns) {
            let mut square = [V::from_bytes(u8x16::splat(simd, 0)); SIDE];
            let (start, end) = (column * size, column * size + 16);
            if start < end && end <= length {
                for (vector, source) in square.iter_mut().zip(shortened) {
                    *vector = V::from_bytes(u8x16::from_slice(simd, &source[start..end]));
                }
            } else {
                for (vector, source) in square.iter_mut().zip(sources) {
                    *vector = V::from_bytes(u8x16::load_array(simd, padded(&source[start..])));
                }
            }
            for _ in 0..SIDE.ilog2() {
                let before = square;
                for pair in 0..SIDE / 2 {
                    (square[2 * pair], square[2 * pair + 1]) =
                        before[pair].interleave(before[pair + SIDE / 2]);
                }
            }
            let mut at = (column * into_pitch + row) * size;
            for (step, vector) in square.into_iter().enumerate() {
                match into.get_mut(at..at.wrapping_add(16)) {
                    _ if column + step >= columns => {}
                    Some(whole) => vector.to_bytes().store_slice(whole),
                    None => store_part(vector.to_bytes().to_array(), &mut into[at..]),
                }
                at += into_pitch * size;
            }
        }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 16] {
    let mut whole = [0; 16];
    whole.iter_mut().zip(bytes).for_each(|(into, byte)| *into = *byte);
    whole
}

#[cold]
fn store_part(bytes: [u8; 16], into: &mut [u8]) {
    into.copy_from_slice(&bytes[..into.len()]);
}
