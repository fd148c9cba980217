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
    let size = 16 / SIDE;
    let [from_pitch, into_pitch] = pitches.map(|pitch| pitch * size);
    let starts = |length: usize| {
        (0..length.div_ceil(SIDE)).map(move |number| (number * SIDE).min(length.saturating_sub(SIDE)))
    };
    let (tall, wide) = (rows.min(SIDE), columns.min(SIDE));
    let (read, written) = ((tall - 1) * from_pitch + 16, (wide - 1) * into_pitch + 16);
    for row in starts(rows) {
        for column in starts(columns) {
            let (from, into) =
                (&from[row * from_pitch + column * size..], &mut into[column * into_pitch + row * size..]);
            if from.len() < read.max(16) || into.len() < written.max(16) {
                transpose_slowly(
                    from,
                    Matrix { rows: tall, columns: wide, pitches, element_size: size },
                    into,
                );
                continue;
            }
            let mut square = [V::from_bytes(u8x16::splat(simd, 0)); SIDE];
            for (step, vector) in square.iter_mut().enumerate() {
                let start = (step * from_pitch).min(from.len() - 16);
                *vector = V::from_bytes(u8x16::from_slice(simd, &from[start..start + 16]));
            }
            for _ in 0..SIDE.ilog2() {
                let before = square;
                for pair in 0..SIDE / 2 {
                    (square[2 * pair], square[2 * pair + 1]) =
                        before[pair].interleave(before[pair + SIDE / 2]);
                }
            }
            for (step, vector) in square.iter().enumerate() {
                if step < wide {
                    let start = (step * into_pitch).min(into.len() - 16);
                    vector.to_bytes().store_slice(&mut into[start..start + 16]);
                }
            }
        }
    }
}

/// For the last squares, whose vectors would reach past the end of a slice.
#[cold]
#[inline(never)]
fn transpose_slowly(
    from: &[u8],
    Matrix { rows, columns, pitches, element_size: size }: Matrix,
    into: &mut [u8],
) {
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        into[(column * pitches[1] + row) * size..][..size]
            .copy_from_slice(&from[(row * pitches[0] + column) * size..][..size]);
    }
}
