//! A job behind its launcher.
//!
//! No exit status tells a launcher's fault from a compile error. So a job that fails behind one runs again
//! without it: if it fails again the fault is its own, and otherwise the launcher's.

use std::borrow::Cow;

use crate::error::Error;
use crate::graph::{Action, Arg, Dirs, File, Job};
use crate::probe::Machine;
use crate::text::{Text, shell_line};

const MOST_LINES: usize = 6;

/// The job whose tool is the launcher, or `job` itself if it has none.
pub fn wrapped<'a>(job: &'a Job, dirs: &Dirs) -> Cow<'a, Job> {
    let Some(launcher) = &job.launcher else { return Cow::Borrowed(job) };
    let mut argv = job.launched_argv(dirs).into_iter().map(Cow::into_owned);
    let program = File::given(argv.next().unwrap_or_default());
    let mut env: Vec<(Text, Text)> = job.env.to_vec();
    let separator = if cfg!(windows) { ";" } else { ":" };
    for (name, hint) in &launcher.hints {
        let entry = match hint {
            text @ (Arg::Text(_) | Arg::Incidental(_) | Arg::Dir { .. }) => {
                dirs.argument(text, job.cwd).into_owned()
            }
            Arg::Path { file, .. } => dirs.absolute(file).to_string_lossy().into_owned(),
        };
        let earlier = env.iter().position(|(other, _)| other == name).map(|at| env.remove(at).1.to_string());
        let entries: Vec<_> =
            earlier.or_else(|| Machine::untracked_var(name)).into_iter().chain([entry]).collect();
        env.push((name.clone(), entries.join(separator).into()));
    }
    Cow::Owned(Job {
        action: Action::Tool(program),
        args: argv.map(Arg::from).collect(),
        env: env.into(),
        // A launcher reads no response file. A command that is too long without one fails, and runs again.
        response: None,
        ..job.clone()
    })
}

/// What to say when `job` has succeeded alone, after it ended with `error` and `output` behind its launcher.
pub fn blame(job: &Job, error: &Error, output: &str) -> String {
    let launcher = job.launcher.iter().flat_map(|launcher| &launcher.argv).map(|arg| &**arg);
    let lines = output.lines().filter(|line| !line.trim().is_empty()).take(MOST_LINES);
    let said: String = lines.map(|line| format!("\n  | {line}")).collect();
    format!(
        "the launcher `{}` failed on {job}, which then succeeded without it: {}{said}\n  \
         help: to turn it off, set OFFCC_LAUNCHER=off, or launcher = \"off\"",
        shell_line(launcher),
        error.message()
    )
}
