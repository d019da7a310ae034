//! Reading a file that the user names, within a limit. A pipe or a device states no size, so the bytes are counted.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Far more than any settings, template or saved webhook.
const SMALL_BYTES_MAX: u64 = 1024 * 1024;

/// For a file that is held in memory.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ensure!(copy_at_most(File::open(path)?, &mut bytes, SMALL_BYTES_MAX)?, "it is over 1 MiB");
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read(path)?).ok().context("it is not UTF-8")
}

/// A file that can be read any number of times, which for a pipe is a copy. `None`: it is over the limit.
pub fn open(path: &Path, bytes_max: u64) -> Result<Option<File>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        return Ok((metadata.len() <= bytes_max).then_some(file));
    }
    ensure!(!metadata.is_dir(), "it is a folder");
    let mut copy = tempfile::tempfile()?;
    Ok(copy_at_most(file, &mut copy, bytes_max)?.then_some(copy))
}

/// Gives whether that was all of it.
fn copy_at_most(from: File, to: &mut impl Write, bytes_max: u64) -> Result<bool> {
    Ok(std::io::copy(&mut from.take(bytes_max + 1), to)? <= bytes_max)
}
