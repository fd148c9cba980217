//! The entries of a file's directories. A few of their bytes are changed on the way to the reading library, and after
//! the writing one, for what those two don't take: text that isn't UTF-8, a tag that is there twice, and a mask.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use anyhow::{Result, ensure};
use tiff_core::{ByteOrder, TagType};
use tiff_reader::header::TiffHeader;
use tiff_reader::io::Cursor;

use super::tags;

/// The code that a second description is read under. No tag has one this low.
pub const SECOND_DESCRIPTION: u16 = 1;
pub const MOST_DIRECTORIES: usize = 1 << 20;

struct Entry {
    directory: usize,
    code: u16,
    kind: TagType,
    /// Where its code, its kind and its value are in the file.
    places: [u64; 3],
}

/// Bytes to read in place of the file's, by where they are. With them, text is plain bytes, and each tag has a code
/// of its own. What is wrong with a damaged file is left for the library to say.
pub fn mends(file: &mut File) -> BTreeMap<u64, u8> {
    let (mut mends, mut seen, mut last) = (BTreeMap::new(), BTreeSet::new(), 0);
    let _ = visit(file, &mut |entry, order| {
        let mut mend = |place: u64, value| mends.extend((place..).zip(order.write_u16(value)));
        if std::mem::replace(&mut last, entry.directory) != entry.directory {
            seen.clear();
        }
        if !seen.insert(entry.code) {
            let first = SECOND_DESCRIPTION + u16::from(entry.code != tags::DESCRIPTION);
            (first..tags::SUBFILE_TYPE)
                .find(|&spare| seen.insert(spare))
                .into_iter()
                .for_each(|spare| mend(entry.places[0], spare));
        }
        if entry.kind == TagType::Ascii {
            mend(entry.places[1], TagType::Undefined.to_code());
        }
    });
    mends
}

/// Makes the bytes that were written for text into text, and the directories that were written as reduced into masks.
pub fn finish(file: &mut File) -> Result<()> {
    let mut changes = Vec::new();
    visit(file, &mut |entry, order| match entry.code {
        tags::SUBFILE_TYPE => changes.push((entry.places[2], order.write_u32(tags::MASK as u32).to_vec())),
        code if tags::is_text(code) => {
            changes.push((entry.places[1], order.write_u16(TagType::Ascii.to_code()).to_vec()))
        }
        _ => {}
    })?;
    for (place, bytes) in changes {
        file.seek(SeekFrom::Start(place))?;
        file.write_all(&bytes)?;
    }
    Ok(())
}

fn visit(file: &mut File, visit: &mut dyn FnMut(Entry, ByteOrder)) -> Result<()> {
    // Directories don't overlap, so together they are no longer than the file.
    let mut left = file.metadata()?.len() + 16;
    let mut read = |place: u64, length: u64| {
        ensure!(length <= left, "its directories are longer than it is");
        left -= length;
        let mut bytes = vec![0; length as usize];
        file.seek(SeekFrom::Start(place))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    let header = TiffHeader::parse(&read(0, 16)?)?;
    let (order, is_big) = (header.byte_order, header.is_bigtiff());
    let (count_size, word) = if is_big { (8, 8) } else { (2, 4) };
    let (mut place, size) = (header.first_ifd_offset, 4 + 2 * word);
    let number = |bytes: &[u8]| match (Cursor::new(bytes, order), bytes.len()) {
        (mut cursor, 2) => cursor.read_u16().map(u64::from),
        (mut cursor, 4) => cursor.read_u32().map(u64::from),
        (mut cursor, _) => cursor.read_u64(),
    };
    for directory in 0..MOST_DIRECTORIES {
        if place == 0 {
            break;
        }
        let (count, first) = (number(&read(place, count_size)?)?.min(1 << 16), place + count_size);
        let bytes = read(first, count * size + word)?;
        let (entries, next) = bytes.split_at((count * size) as usize);
        for (at, entry) in (first..).step_by(size as usize).zip(entries.chunks(size as usize)) {
            let (code, kind) =
                (number(&entry[..2])? as u16, TagType::from_code(number(&entry[2..4])? as u16));
            visit(Entry { directory, code, kind, places: [at, at + 2, at + 4 + word] }, order);
        }
        place = number(next)?;
    }
    Ok(())
}
