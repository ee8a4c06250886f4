//! `offcc __job`, which exported rules call from their build folder.

use std::path::PathBuf;
use std::time::SystemTime;

use super::{print_result, project};
use crate::disk;
use crate::error::{Error, Result};
use crate::export::job_args;
use crate::export::ninja::HEADER_PREFIX;
use crate::run::process;

pub fn run(args: &[String]) -> Result<()> {
    let args = match args {
        [only] if only.starts_with('@') => {
            disk::read_text(only[1..].as_ref())?.split('\0').map(String::from).collect()
        }
        _ => args.to_vec(),
    };
    let (job, folders) = job_args::read(&args, &project::current_dir()?)?;
    let outputs: Vec<PathBuf> = job.outputs.iter().map(|file| folders.absolute(file)).collect();
    let before: Vec<_> = outputs.iter().map(contents_and_time).collect();
    let (messages, result) = process::execute(&job, &folders);
    print_result(&messages)?;
    let headers = result?.headers;
    // With its old time, an output that came out the same rebuilds nothing further.
    for (path, (hash, time)) in outputs.iter().zip(before).filter_map(|(path, before)| Some((path, before?)))
    {
        if contents_and_time(path).is_some_and(|(now, _)| now == hash) {
            std::fs::File::open(path)
                .and_then(|file| file.set_modified(time))
                .map_err(Error::io("touch", path))?;
        }
    }
    print_result(
        &headers
            .iter()
            .map(|file| format!("{HEADER_PREFIX} {}\n", folders.absolute(file).display()))
            .collect::<String>(),
    )
}

fn contents_and_time(path: &PathBuf) -> Option<(blake3::Hash, SystemTime)> {
    let file = std::fs::File::open(path).ok()?;
    Some((
        blake3::Hasher::new().update_reader(&file).ok()?.finalize(),
        file.metadata().ok()?.modified().ok()?,
    ))
}
