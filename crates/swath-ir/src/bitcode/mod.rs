//! The lasting form of input IR, which docs/bitcode.md specifies. This file has the container: a header and sections.
//!
//! Nothing here depends on the order of a Rust enum, and nothing that is read is trusted: a count is never used to
//! allocate, nesting is bounded, and what only the compiler may make has no encoding. What is read must still be verified.

mod codec;
mod codes;
mod function;

pub use codec::{Codec, Reader, Writer};

use crate::Pos;

/// Its first byte is no text, and a transfer that changes line endings breaks it.
pub const MAGIC: [u8; 8] = *b"\x89SWBC\r\n\0";
pub const VERSION: u32 = 2;
pub const MAX_BYTES: usize = 16 << 20;

/// The magic number, the version, the file's length and the checksum.
const HEADER_BYTES: usize = 20;

/// Why a file is refused, as the end of a sentence about it.
pub type Refusal = String;
pub type Result<T> = std::result::Result<T, Refusal>;

/// Names a section. A reader may skip one whose first letter is in lower case.
pub type Tag = [u8; 4];

/// A file that is being written.
pub struct Sections<'a> {
    bytes: Vec<u8>,
    positions: Option<&'a [Pos]>,
    /// Every position that has been written.
    pub seen: Vec<Pos>,
}

impl<'a> Sections<'a> {
    /// See [`Writer::new`] for `positions`.
    pub fn new(positions: Option<&'a [Pos]>) -> Sections<'a> {
        Sections { bytes: vec![0; HEADER_BYTES], positions, seen: Vec::new() }
    }

    pub fn add(&mut self, tag: Tag, content: &impl Codec) {
        let mut writer = Writer::new(self.positions);
        content.write(&mut writer);
        self.bytes.extend(tag.into_iter().chain(word(writer.bytes.len())));
        self.bytes.append(&mut writer.bytes);
        self.seen.append(&mut writer.seen);
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        check_size(self.bytes.len())?;
        let length = word(self.bytes.len());
        let checksum = crc32fast::hash(&self.bytes[HEADER_BYTES..]).to_le_bytes();
        self.bytes[..HEADER_BYTES].copy_from_slice(&[&MAGIC[..], &VERSION.to_le_bytes(), &length, &checksum].concat());
        Ok(self.bytes)
    }
}

/// The sections of a file that is being read.
pub struct Contents<'a> {
    sections: Vec<(Tag, &'a [u8])>,
    memory: usize,
}

impl<'a> Contents<'a> {
    /// Checks the header, and finds the sections that have the `known` tags.
    pub fn open(bytes: &'a [u8], known: &[Tag]) -> Result<Contents<'a>> {
        let (mut rest, mut sections) = (check_header(bytes)?, Vec::new());
        while !rest.is_empty() {
            let ([tag, length], after) = words(rest).ok_or_else(|| damaged("a section's header is cut short"))?;
            let tag = tag.to_le_bytes();
            let name = tag.escape_ascii();
            let split = after.split_at_checked(length as usize);
            let (content, after) = split.ok_or_else(|| damaged(format!("the section `{name}` is cut short")))?;
            if sections.iter().any(|&(earlier, _)| earlier == tag) {
                return Err(damaged(format!("it has the section `{name}` twice")));
            } else if known.contains(&tag) {
                sections.push((tag, content));
            } else if !tag[0].is_ascii_lowercase() {
                return Err(format!("it needs the section `{name}`, which only a newer Swath knows"));
            }
            rest = after;
        }
        Ok(Contents { sections, memory: codec::MAX_MEMORY })
    }

    /// What a section holds. One that a reader may skip may also be missing, and is then empty.
    pub fn read<T: Codec + Default>(&mut self, tag: Tag) -> Result<T> {
        let name = tag.escape_ascii();
        let Some(&(_, bytes)) = self.sections.iter().find(|&&(own, _)| own == tag) else {
            let is_optional = tag[0].is_ascii_lowercase();
            return if is_optional { Ok(T::default()) } else { Err(damaged(format!("it lacks the section `{name}`"))) };
        };
        let mut reader = Reader::new(bytes);
        reader.memory = self.memory;
        let content = T::read(&mut reader).and_then(|content| reader.finish().map(|()| content));
        self.memory = reader.memory;
        let offset = bytes.len() - reader.rest.len();
        content.map_err(|problem| damaged(format!("{problem}, at byte {offset} of the section `{name}`")))
    }
}

pub fn damaged(problem: impl std::fmt::Display) -> Refusal {
    format!("it is damaged: {problem}")
}

/// Returns what follows the header.
fn check_header(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.is_empty() || !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
        return Err("it does not start with the magic number of Swath's bitcode".into());
    }
    let header = bytes.get(MAGIC.len()..).and_then(words);
    let ([version, length, checksum], rest) = header.ok_or("it is truncated: it ends within its header")?;
    if version > VERSION {
        return Err(format!("it has version {version}, and this Swath reads up to version {VERSION}; use a newer one"));
    }
    check_size(bytes.len())?;
    match bytes.len().cmp(&(length as usize)) {
        _ if version == 0 => Err(damaged("there is no version 0")),
        std::cmp::Ordering::Less => Err(format!("it is truncated: it has {} of its {length} bytes", bytes.len())),
        std::cmp::Ordering::Greater => Err(damaged(format!("it has {} bytes instead of {length}", bytes.len()))),
        _ if crc32fast::hash(rest) != checksum => Err(damaged("its checksum does not match")),
        _ => Ok(rest),
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES { Err("it is too large: the limit is 16 MiB of bitcode".into()) } else { Ok(()) }
}

fn word(length: usize) -> [u8; 4] {
    u32::try_from(length).unwrap_or(u32::MAX).to_le_bytes()
}

fn words<const N: usize>(bytes: &[u8]) -> Option<([u32; N], &[u8])> {
    let (first, rest) = bytes.split_at_checked(4 * N)?;
    let (chunks, _) = first.as_chunks();
    Some((std::array::from_fn(|index| u32::from_le_bytes(chunks[index])), rest))
}
