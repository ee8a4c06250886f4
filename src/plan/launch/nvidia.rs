//! cicc, ptxas and cudafe++, as sccache takes them.
//!
//! It finds the input by its place, and outputs by a few flags. Its key holds the tool, the input and the
//! arguments other than those outputs. A hit restores only those outputs, and a worker returns no others.

use super::{FILES, KEY, Work, text, texts};
use crate::graph::{Arg, Cwd, File, Job, Launcher};
use crate::toolchain::writes_full_paths;

/// With these, the tool reads files that only it knows of.
const READS_MORE: &[&str] = &["-show-src", "-optf", "--options-file", "--apply-controls", "-apply-controls"];

pub fn for_sccache(job: &Job, work: Work) -> Option<Launcher> {
    let (ending, known_outputs): (&str, &[&str]) = match work {
        Work::Cicc => (".ii", &["-o", "--stub_file_name", "--module_id_file_name", "--gen_c_file_name"]),
        Work::Cudafe => (".ii", &["--module_id_file_name", "--gen_c_file_name"]),
        _ => (".ptx", &["-o"]),
    };
    let place = |file: &File| job.args.iter().position(|arg| *arg == Arg::path("", file));
    let flag_of = |file: &File| text(job.args.get(place(file)?.checked_sub(1)?)?);
    // Not so under LTO, whose IR goes to `-olto`.
    let knows_outputs =
        job.outputs.iter().all(|file| flag_of(file).is_some_and(|flag| known_outputs.contains(&flag)));
    if !knows_outputs || texts(job).any(|text| READS_MORE.iter().any(|flag| text.starts_with(flag))) {
        return None;
    }
    let input = job.inputs.iter().find(|file| file.text().ends_with(ending))?;
    let mut args = job.args.clone();
    let mut last = vec![args.remove(place(input)?)];
    if work != Work::Cudafe {
        let at = args.iter().position(|arg| text(arg) == Some("-o"))?;
        last.extend(args.splice(at..args.len().min(at + 2), []));
    }
    // It drops an argument that follows another flag's value.
    let is_flag = |arg: &Arg| text(arg).is_some_and(|text| text.starts_with('-'));
    if !args.first().is_some_and(is_flag) || args.windows(2).any(|pair| !pair.iter().any(is_flag)) {
        return None;
    }

    let others = job.inputs[1..].iter().filter(|&file| file != input);
    let mut hints: Vec<_> = others.map(|file| (FILES.into(), Arg::path("", file))).collect();
    // The generated host code includes the stub by this name, which differs with the architectures.
    let stub = args.windows(2).find(|pair| text(&pair[0]) == Some("--stub_file_name"));
    hints.extend(stub.and_then(|pair| text(&pair[1])).map(|name| (KEY.into(), name.into())));
    if work == Work::Cicc && writes_full_paths(job) {
        let dir = if job.cwd == Cwd::Root { File::given("") } else { File::built("") };
        hints.push((KEY.into(), Arg::path("", &dir)));
    }
    Some(Launcher { args: Some([args, last].concat()), hints, ..Launcher::default() })
}
