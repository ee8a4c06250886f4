//! Make, CMake and the readers of depfiles each give up on different characters. All of them follow
//! symbolic links, so a file with an awkward path is watched through a link with a plain one.

use crate::graph::{File, Job, OWN_DIR};
use crate::text::fingerprint;

/// Whether every build tool takes `path` as it is.
pub fn is_plain(path: &str) -> bool {
    let is_plain_part = |part: &str| {
        // They would drop `..` with the name before it, which is wrong where that is a link.
        part != ".."
            && part.trim() == part
            && part
                .chars()
                .all(|c| c.is_alphanumeric() || "_-+. ".contains(c) || cfg!(windows) && ":()~".contains(c))
    };
    path.split('/').all(is_plain_part)
}

/// The link to `path` in the build's directory.
pub fn of(path: &str) -> File {
    File::built(format!("{OWN_DIR}/aliases/{}", fingerprint(path)))
}

/// Where `offcc __job` lists what a job has read for the build tool, in a depfile of plain paths.
pub fn report(job: &Job) -> Option<File> {
    job.discovers()
        .then(|| File::built(format!("{OWN_DIR}/depfiles/{}.d", fingerprint(job.outputs[0].text()))))
}
