//! File operations with errors that name the file.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};

/// The file that is always empty.
pub const NULL: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::io("read", path))
}

/// Reads no further than `mib` MiB, even of a file that never ends. `what` names its kind.
#[cfg(feature = "cli")]
pub fn read_at_most(path: &Path, mib: u64, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take((mib << 20) + 1).read_to_end(&mut bytes));
    match read.map_err(Error::io("read", path))? as u64 > mib << 20 {
        true => {
            Err(Error::input(format!("{} is larger than {mib} MiB, the limit for {what}", path.display()))
                .help("check that it is the right file, or split it"))
        }
        false => Ok(bytes),
    }
}

/// A regular file's bytes, if its first few pass `test`.
pub fn read_if(path: &Path, test: impl FnOnce(&[u8]) -> bool) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (fs::File::open(Some(path).filter(|path| path.is_file())?).ok()?, Vec::new());
    file.by_ref().take(64).read_to_end(&mut bytes).ok()?;
    test(&bytes).then(|| file.read_to_end(&mut bytes))?.ok().map(|_| bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}

pub fn hash(path: &Path) -> Option<blake3::Hash> {
    Some(blake3::Hasher::new().update_reader(fs::File::open(path).ok()?).ok()?.finalize())
}

/// The same for all names of one file, hard links included where the system tells of them.
#[cfg(feature = "cli")]
pub fn file_id(path: &Path) -> Option<impl PartialEq + use<>> {
    #[cfg(unix)]
    return fs::metadata(path).ok().map(|found| {
        use std::os::unix::fs::MetadataExt;
        (found.dev(), found.ino())
    });
    #[cfg(not(unix))]
    path.canonicalize().ok()
}

/// The file system of a file, where the system tells.
pub fn device(_path: &Path) -> u64 {
    #[cfg(unix)]
    return fs::metadata(_path).map_or(0, |found| std::os::unix::fs::MetadataExt::dev(&found));
    #[cfg(not(unix))]
    0
}

pub fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |dir| fs::create_dir_all(dir).map_err(Error::io("create", dir)))
}

/// What all of one user's offcc processes share while they run. Anyone could have made it, so its owner is checked.
pub fn user_temp_dir() -> Result<PathBuf> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    // SAFETY: takes no pointer, and cannot fail.
    let user = unsafe { libc::geteuid() };
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    // Windows gives each user a temporary directory.
    #[cfg(not(unix))]
    let user = "user";
    let dir = std::env::temp_dir().join(format!("offcc-{user}"));
    let found =
        dir.symlink_metadata().or_else(|_| builder.recursive(true).create(&dir).and(dir.symlink_metadata()));
    let found = found.map_err(Error::io("create", &dir))?;
    #[cfg(unix)]
    let is_ours = {
        use std::os::unix::fs::MetadataExt;
        found.uid() == user && found.mode() & 0o077 == 0
    };
    #[cfg(not(unix))]
    let is_ours = true;
    match found.is_dir() && is_ours {
        true => real(&dir).map_err(Error::io("read", &dir)),
        false => Err(Error::input(format!("{} is not a directory that only you can use", dir.display()))
            .help("remove it, or set TMPDIR")),
    }
}

/// Has `fill` write a neighbour of `path`, then moves it into place, so that no reader sees half a file.
pub fn replace(path: &Path, fill: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    create_parent(path)?;
    let partial = path.with_file_name(format!(".{}.{}.partial", file_name(path), std::process::id()));
    // A killed process with this id may have left one, and it may be a link.
    let _ = fs::remove_file(&partial);
    fill(&partial).and_then(|()| fs::rename(&partial, path)).map_err(|cause| {
        let _ = fs::remove_file(&partial);
        Error::io("write", path)(cause)
    })
}

/// Writes a whole file, and leaves its time alone if it already holds `contents`.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
        return Ok(());
    }
    replace(path, |partial| fs::write(partial, contents))
}

/// Writes a new file in the place of any old one, which a running program may still have open.
pub fn create(path: &Path, contents: &[u8], is_executable: bool) -> Result<()> {
    create_parent(path).and_then(|()| remove(path))?;
    let (options, _mode) = (&mut fs::OpenOptions::new(), if is_executable { 0o777 } else { 0o666 });
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, _mode);
    let file = options.write(true).create_new(true).open(path);
    file.and_then(|mut file| std::io::Write::write_all(&mut file, contents)).map_err(Error::io("write", path))
}

/// Sets the modification time of a file or directory.
pub fn touch(path: &Path, time: std::time::SystemTime) -> Result<()> {
    let mut options = fs::File::options();
    #[cfg(windows)]
    let options = for_attributes(&mut options, FILE_WRITE_ATTRIBUTES);
    options.read(true).open(path).and_then(|file| file.set_modified(time)).map_err(Error::io("touch", path))
}

#[cfg(windows)]
const FILE_WRITE_ATTRIBUTES: u32 = 0x100;

/// With no other right, a file opens whoever else has it open. So does a directory.
#[cfg(windows)]
fn for_attributes(options: &mut fs::OpenOptions, right: u32) -> &mut fs::OpenOptions {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    options.access_mode(right).custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
}

pub fn is_executable(_path: &Path) -> bool {
    #[cfg(unix)]
    return fs::metadata(_path).is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o100 != 0);
    #[cfg(not(unix))]
    false
}

/// The type and permissions of the file or link itself.
pub fn mode(path: &Path) -> Option<u32> {
    let found = path.symlink_metadata().ok()?;
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(&found));
    #[cfg(not(unix))]
    Some(u32::from(found.is_symlink()) << 1 | u32::from(found.permissions().readonly()))
}

/// Removes what kills have left of [`replace`] for any of the `names` in `directory`.
pub fn remove_partial_files(directory: &Path, names: &[String]) -> Result<()> {
    let is_partial = |path: &PathBuf| {
        let inner = file_name(path).strip_prefix('.').and_then(|name| name.strip_suffix(".partial"));
        inner
            .and_then(|inner| inner.rsplit_once('.'))
            .is_some_and(|(name, _)| names.iter().any(|own| own == name))
    };
    entries(directory).filter(is_partial).try_for_each(|path| remove(&path))
}

/// None for a directory that cannot be read.
pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Removes a file or link. It is no error that there is none.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", path)(cause)),
        _ => Ok(()),
    }
}

pub fn symlink(target: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    let symlink = |target: &Path, link: &Path| {
        use std::os::windows::fs::{symlink_dir, symlink_file};
        let made = if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) };
        // Wine reports success and makes nothing.
        match made.and_then(|()| link.symlink_metadata().map(drop)) {
            // Links are a privilege there. A copy will do for a program, whose changes nobody watches through it.
            Err(_) if target.extension().is_some_and(|end| end == "exe") => fs::copy(target, link).map(drop),
            result => result,
        }
    };
    replace(link, |partial| symlink(target, partial)).map_err(|error| match cfg!(windows) {
        true => error.help("turn on Windows' Developer Mode, which allows symbolic links"),
        false => error,
    })
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A program's file name without Windows' `.exe`, which Python spells in capitals.
pub fn program_name(path: &Path) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("exe")).map_or(name, |(stem, _)| stem)
}

/// `path` with the separator that every tool takes.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Drops `.` parts. `..` stays, because what it means depends on links.
pub fn tidy(path: &Path) -> PathBuf {
    let tidied: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    if tidied.as_os_str().is_empty() { ".".into() } else { tidied }
}

/// The path without links. On Windows it is in the usual form, since compilers do not take `\\?\C:\`.
pub fn real(path: &Path) -> std::io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let usual = real.to_str().and_then(|text| text.strip_prefix(r"\\?\")).map(|text| {
        text.strip_prefix(r"UNC\").map_or_else(|| text.to_owned(), |share| format!(r"\\{share}"))
    });
    Ok(usual.map_or(real, PathBuf::from))
}

/// Where `path` would be, if it is a link whose target is missing.
pub fn behind_links(path: &Path) -> PathBuf {
    let targets = std::iter::successors(Some(path.to_owned()), |link| {
        Some(link.parent()?.join(link.read_link().ok()?))
    });
    // Links can lead round in a circle.
    targets.take(40).last().unwrap_or_default()
}

/// The directory whose time changes when `path` appears.
pub fn directory_awaiting(path: &Path) -> PathBuf {
    let mut path = behind_links(path);
    for _ in 0..100 {
        if !path.pop() || path.is_dir() {
            break;
        }
        path = behind_links(&path);
    }
    path
}

/// The same file, named without `..`, for tools that would resolve that without a look at links.
#[cfg(feature = "cli")]
pub fn without_dots(path: &Path) -> PathBuf {
    let up = path.ancestors().find(|dir| dir.ends_with(".."));
    let resolved = up.and_then(|up| Some(real(up).ok()?.join(path.strip_prefix(up).ok()?)));
    tidy(resolved.as_deref().unwrap_or(path))
}

/// What the file system says of a file without reading it. Any write changes it, even one that restores
/// the size and the modification time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    /// Nanoseconds since 1970.
    pub modified: u64,
    pub changed: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        Self::from_metadata(path, &fs::metadata(path).ok()?)
    }

    pub fn from_metadata(_path: &Path, metadata: &fs::Metadata) -> Option<Self> {
        let modified = nanoseconds(metadata.modified().ok()?);
        #[cfg(unix)]
        let (inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let seconds = metadata.ctime() as u64;
            (metadata.ino(), seconds.wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec() as u64))
        };
        #[cfg(windows)]
        let (inode, changed) = (0, change_time(_path).unwrap_or(modified));
        Some(Self { size: metadata.len(), inode, modified, changed })
    }

    pub fn encode(&self) -> [[u8; 8]; 4] {
        [self.size, self.inode, self.modified, self.changed].map(u64::to_le_bytes)
    }

    pub fn decode(numbers: [[u8; 8]; 4]) -> Self {
        let [size, inode, modified, changed] = numbers.map(u64::from_le_bytes);
        Self { size, inode, modified, changed }
    }

    /// Whether a write at `time` could fall into the same tick of the file system's clock, and so leave the stamp
    /// as it is.
    pub fn is_racy(&self, time: std::time::SystemTime) -> bool {
        let tick = if self.changed.is_multiple_of(1_000_000_000) { 2_000_000_000 } else { 20_000_000 };
        nanoseconds(time).abs_diff(self.changed) < tick
    }
}

/// NTFS keeps one as Unix does, but the standard library does not show it.
#[cfg(windows)]
fn change_time(path: &Path) -> Option<u64> {
    use std::os::windows::io::{AsRawHandle, RawHandle};
    const FILE_READ_ATTRIBUTES: u32 = 0x80;
    /// In tenths of a microsecond since 1601.
    const UNIX_EPOCH: u64 = 116_444_736_000_000_000;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetFileInformationByHandleEx(file: RawHandle, class: i32, info: *mut [u64; 5], size: u32) -> i32;
    }
    let file = for_attributes(&mut fs::File::options(), FILE_READ_ATTRIBUTES).open(path).ok()?;
    let mut info = [0; 5];
    // SAFETY: class 0 fills a FILE_BASIC_INFO, which has this size. Its fourth field is ChangeTime.
    let is_filled = unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), 0, &mut info, 40) } != 0;
    info[3].checked_sub(UNIX_EPOCH).filter(|_| is_filled)?.checked_mul(100)
}

pub fn nanoseconds(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |age| age.as_nanos() as u64)
}
