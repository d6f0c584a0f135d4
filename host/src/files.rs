//! Reading files and pipes, and writing files atomically.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat};
use tempfile::TempPath;

use crate::memory::ensure_room;

/// The limit for a file that is read whole, unless its kind has a lower one.
pub const MAX_BYTES: u64 = 4 << 30;
/// Decoding and two replacements each make a copy, which may be longer than the file.
const TEXT_COPIES: u64 = 5;

/// Adds the file's name to an error.
pub fn reading<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A file or a pipe that is read from start to end.
pub struct Input {
    reader: Box<dyn Read>,
    path: PathBuf,
    /// The number of bytes, unless it is a pipe.
    pub len: Option<u64>,
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self { reader: Box::new(io::stdin()), path: path.into(), len: None });
        }
        reading(path, || {
            let file = File::open(path)?;
            let about = file.metadata()?;
            ensure!(!about.is_dir(), "it is a folder");
            let len = about.is_file().then_some(about.len());
            Ok(Self { reader: Box::new(file), path: path.into(), len })
        })
    }

    /// Returns the number of bytes read, which is less than the buffer's length only at the end of
    /// the input.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.reader.read(&mut buffer[filled..]) {
                Ok(0) => {
                    // A file that grows, or a terminal, could otherwise return more data after its
                    // end.
                    self.reader = Box::new(io::empty());
                    break;
                }
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return reading(&self.path, || Err(error.into())),
            }
        }
        Ok(filled)
    }

    /// Reads the whole input, and fails if it has more than `most` bytes.
    pub fn bytes(self, most: u64) -> Result<Vec<u8>> {
        reading(&self.path, || {
            let too_long = || format!("it has more than {} MiB, which is the limit", most >> 20);
            ensure!(self.len.is_none_or(|len| len <= most), too_long());
            ensure_room(self.len.unwrap_or(0))?;
            let mut bytes = Vec::with_capacity(self.len.unwrap_or(0) as usize);
            let len = self.reader.take(most + 1).read_to_end(&mut bytes)?;
            ensure!(len as u64 <= most, too_long());
            Ok(bytes)
        })
    }
}

/// Text in UTF-8, or in UTF-16 with a byte order mark, with `\n` at the end of each line. Other
/// encodings keep their ASCII characters.
pub fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let bytes = Input::open(path)?.bytes(most_bytes)?;
    reading(path, || ensure_room(TEXT_COPIES * bytes.len() as u64))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A file that is written atomically: it gets its name only when it is finished.
pub struct Output {
    file: BufWriter<File>,
    /// Where the file system allows, it has no name until then, and so even Ctrl-C leaves nothing.
    temporary: Option<TempPath>,
    name: PathBuf,
    target: PathBuf,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Follows symbolic links, even to a file that does not exist yet, so that writing replaces the
/// target and not the link.
fn resolve_symlinks(path: &Path) -> Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path = folder_of(&path).join(next);
    }
    Err(anyhow!("too many levels of symbolic links"))
}

fn link_to(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn create_unnamed(folder: &Path, permissions: &Permissions) -> Option<File> {
    let mode = Mode::from_raw_mode(permissions.mode() & 0o777);
    let file = rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, mode);
    Some(File::from(file.ok()?)).filter(|file| link_to(file).exists())
}

/// Adds the file's name to an error.
pub fn writing<T>(path: &Path, write: impl FnOnce() -> Result<T>) -> Result<T> {
    write().with_context(|| format!("cannot write {}", path.display()))
}

impl Output {
    pub fn create(name: &Path) -> Result<Self> {
        writing(name, || {
            let (target, existing) = (resolve_symlinks(name)?, fs::metadata(name).ok());
            ensure!(
                existing.as_ref().is_none_or(fs::Metadata::is_file),
                "it is not a regular file"
            );
            let kept = existing.map(|it| it.permissions());
            let permissions = kept.clone().unwrap_or(Permissions::from_mode(0o666));
            ensure!(!permissions.readonly(), "it is read-only");
            let folder = folder_of(&target);
            let (file, temporary) = match create_unnamed(folder, &permissions) {
                Some(file) => (file, None),
                None => {
                    let file =
                        tempfile::Builder::new().permissions(permissions).tempfile_in(folder);
                    let file = file.map_err(|error| {
                        anyhow!("cannot make a file in {}: {}", folder.display(), error.kind())
                    })?;
                    let (file, path) = file.into_parts();
                    (file, Some(path))
                }
            };
            if let Some(permissions) = kept {
                // The umask may have cleared some bits. Some file systems do not support
                // permissions.
                file.set_permissions(permissions).ok();
            }
            Ok(Self { file: BufWriter::new(file), temporary, name: name.into(), target })
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        writing(&self.name, || Ok(self.file.write_all(bytes)?))
    }

    /// Goes back, so that the next write replaces the first bytes.
    pub fn rewind(&mut self) -> Result<()> {
        writing(&self.name, || Ok(self.file.seek(SeekFrom::Start(0)).map(drop)?))
    }

    pub fn finish(self) -> Result<()> {
        writing(&self.name, || {
            let file = self.file.into_inner().map_err(io::IntoInnerError::into_error)?;
            let link =
                |path: &Path| Ok(linkat(CWD, link_to(&file), CWD, path, AtFlags::SYMLINK_FOLLOW)?);
            // A link cannot replace a file, so it takes a temporary name first.
            let temporary = match self.temporary {
                Some(path) => path,
                None => tempfile::Builder::new()
                    .make_in(folder_of(&self.target), link)?
                    .into_temp_path(),
            };
            temporary.persist(&self.target).map_err(|error| error.error)?;
            Ok(())
        })
    }
}
