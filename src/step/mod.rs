//! The steps that offcc performs itself. The first argument of each is its output, and it is written whole
//! or not at all.

mod api;
mod check;
mod fatbinary;
mod host_text;
pub mod kernels;
mod lto_assembly;
mod members;
mod ptx;
mod regions;
pub mod signatures;
pub mod stub;
mod symbols;

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{Error, Result};
use crate::graph::Step;

/// Runs a tool on behalf of a step.
pub type RunTool<'a> = &'a mut dyn FnMut(&str, &[String]) -> Result<()>;

/// Gives what the step has to say.
pub fn perform(step: Step, args: &[String], cwd: &Path, run: RunTool) -> Result<String> {
    let malformed =
        || Error::input(format!("the step `{step}` has the wrong arguments")).help("export the build again");
    let (name, args) = args.split_first().ok_or_else(malformed)?;
    let (output, paths) = (cwd.join(name), || args.iter().map(|arg| cwd.join(arg)).collect::<Vec<PathBuf>>());
    let done = match (step, args) {
        (Step::Check, _) => return check::perform(&output, args, cwd).ok_or_else(malformed)?,
        (Step::Write, [text]) => disk::write(&output, text),
        (Step::Copy, [input]) => {
            disk::replace(&output, |partial| std::fs::copy(cwd.join(input), partial).map(drop))
        }
        (Step::CopyResolvedPtx, [input]) => ptx::copy_resolved(&cwd.join(input), &output),
        (Step::Slice, [input, start, end]) => {
            let (start, end) = start.parse().ok().zip(end.parse().ok()).ok_or_else(malformed)?;
            slice(&cwd.join(input), start, end, &output)
        }
        (Step::Symlinks, pairs) => {
            for [link, target] in pairs.as_chunks().0 {
                disk::symlink(Path::new(target), &output.with_file_name(link))?;
            }
            disk::write(&output, pairs.join("\n"))
        }
        (Step::MergeRegistrations, _) => disk::write(&output, symbols::merge_registrations(&paths())?),
        (Step::ApiFunctions, [prefix, ..]) => disk::write(&output, api::list(prefix, &paths()[1..])?),
        (Step::StubLibrary, [name, cpu, ..]) => {
            disk::write(&output, stub::library(name, cpu, &paths()[2..])?)
        }
        (Step::DropDeviceCode, [input]) => {
            disk::write(&output, host_text::without_device_code(&disk::read(&cwd.join(input))?))
        }
        (Step::HipSymbols, _) => disk::write(&output, symbols::hip_list(&paths())?),
        (Step::AddReference, [input, name]) => {
            disk::write(&output, symbols::with_reference(&cwd.join(input), name)?)
        }
        (Step::DefinedSymbols, [input]) => {
            disk::write(&output, symbols::of_file(&cwd.join(input), true)?.join("\n") + "\n")
        }
        (Step::NeededMembers, _) => disk::write(&output, members::needed(args, cwd).ok_or_else(malformed)??),
        (Step::VisibleSymbols, [module, ..]) => {
            disk::write(&output, symbols::visible(&cwd.join(module), &paths()[1..])?)
        }
        (Step::DropHostReferences, [ptx]) => {
            disk::write(&output, symbols::without_host_references(&disk::read_text(&cwd.join(ptx))?))
        }
        (Step::LtoAssembly, [digest, lld, args @ ..]) => {
            lto_assembly::generate(cwd, name, digest, lld, args, run)
        }
        (Step::OpenMpRegions, [input, depfile]) => {
            regions::write(cwd, &output, &cwd.join(depfile), &cwd.join(input))
        }
        (Step::HollowFatbinary, [input, data]) => {
            disk::write(&output, fatbinary::hollow(&cwd.join(input), data)?)
        }
        (Step::DropLineMarkers, [input]) => {
            disk::write(&output, without_line_markers(&disk::read(&cwd.join(input))?))
        }
        (Step::Signatures, _) => disk::write(&output, signatures::list(&paths())?),
        _ => Err(malformed()),
    };
    done.map(|()| String::new())
}

/// Blank lines go too, since a tool may print them in the place of a marker.
fn without_line_markers(text: &[u8]) -> Vec<u8> {
    let is_layout = |line: &[u8]| {
        matches!(line.trim_ascii(), [] | [b'#', b' ', b'0'..=b'9', ..]) || line.starts_with(b"#line ")
    };
    text.split_inclusive(|&byte| byte == b'\n').filter(|line| !is_layout(line)).flatten().copied().collect()
}

fn slice(input: &Path, start: u64, end: u64, output: &Path) -> Result<()> {
    use std::io::{Read, Seek, SeekFrom};
    let mut bytes = vec![0; end.saturating_sub(start) as usize];
    let mut file = std::fs::File::open(input).map_err(Error::io("read", input))?;
    file.seek(SeekFrom::Start(start))
        .and_then(|_| file.read_exact(&mut bytes))
        .map_err(Error::io("read", input))?;
    disk::write(output, bytes)
}
