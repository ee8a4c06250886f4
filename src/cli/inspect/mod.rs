//! `offcc inspect`: the device code in a file, and whether a GPU can run it.

mod json;
mod names;
mod table;
mod verdict;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;

use super::print_result;
use crate::binary::launch::{self, Gets};
use crate::binary::{self, contents};
use crate::error::{Error, Result};
use crate::project::arch::{Arch, ArchRequest, Sm};
use crate::text::printable;

/// Enough of a file's start to tell its format.
const HEAD_SIZE: u64 = 4096;

#[derive(Args)]
pub struct Request {
    /// An object, archive, shared library or program, or a cubin, PTX, fatbin, hsaco or bundle file
    file: PathBuf,
    /// Say whether this GPU gets machine code, JIT or nothing (exit status 1), such as sm_86 or gfx90a:xnack-
    #[arg(long, value_name = "ARCH")]
    runs_on: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(request: &Request) -> Result<()> {
    let gpu = request.runs_on.as_deref().map(gpu).transpose()?;
    let file = printable(&request.file.to_string_lossy());
    let open = |member: &str| load(&request.file.parent().unwrap_or(Path::new("")).join(member), |_| true);
    let contents = load(&request.file, contents::may_be_known).and_then(|data| contents::read(&data, &open));
    let contents =
        contents.map_err(|cause| Error::input(format!("cannot inspect {file}: {}", printable(&cause))))?;

    let judged = gpu.map(|gpu| (launch::judge(&contents, &gpu), gpu));
    print_result(&match &judged {
        _ if request.json => json::report(&request.file, &contents, judged.as_ref()),
        Some((judged, gpu)) => verdict::report(&file, &contents, judged, gpu),
        None => table::report(&file, &contents),
    })?;
    match judged {
        Some((judged, gpu)) if judged.gets == Gets::Nothing => {
            let error = Error::build(format!("{file} does not run on {gpu}"));
            Err(verdict::fixes(&contents, &judged, &gpu).into_iter().fold(error, Error::help))
        }
        _ => Ok(()),
    }
}

/// A GPU has no suffix: `sm_90a` is code for the GPU `sm_90`.
fn gpu(text: &str) -> Result<Arch> {
    match ArchRequest::parse(text) {
        Ok(ArchRequest::One(Arch::Sm(sm), _)) => Ok(Arch::Sm(Sm::portable(sm.number))),
        Ok(ArchRequest::One(arch, _)) if !arch.to_string().contains("generic") => Ok(arch),
        _ => Err(Error::input(format!("`{text}` is not the architecture of one GPU")).help(
            "write it like sm_86, 8.6, gfx90a or gfx90a:sramecc+:xnack-; `offcc doctor` lists this machine's",
        )),
    }
}

/// A device or a pipe might never end, and a foreign file is not worth its size in memory.
fn load(path: &Path, is_wanted: impl Fn(&[u8]) -> bool) -> binary::Result<Vec<u8>> {
    let failed = |cause: std::io::Error| cause.to_string();
    if !path.metadata().map_err(failed)?.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    let (mut file, mut data) = (File::open(path).map_err(failed)?, Vec::new());
    file.by_ref().take(HEAD_SIZE).read_to_end(&mut data).map_err(failed)?;
    if !is_wanted(&data) {
        return Err(contents::FOREIGN.to_owned());
    }
    file.read_to_end(&mut data).map_err(failed)?;
    Ok(data)
}
