//! Puts offcc in front of CMake's compilers.

use std::path::{Path, PathBuf};

use super::script::{Script, path_text, quote};
use crate::error::Result;
use crate::probe::Survey;
use crate::project::Key;
use crate::text::{fill, shell_line};

pub struct Launcher {
    pub offcc: PathBuf,
    /// The command of the `launcher` setting, or `off`. Empty if it is not set.
    pub behind: Vec<String>,
}

pub fn describe(script: &mut Script, survey: &Survey, launcher: &Launcher) -> Result<()> {
    let mut argv = Vec::new();
    if !launcher.behind.is_empty() {
        let behind: Vec<String> =
            launcher.behind.iter().map(|arg| path_text(Path::new(arg))).collect::<Result<_>>()?;
        let setting =
            format!("{}={}", Key::Launcher.variable(), shell_line(behind.iter().map(String::as_str)));
        argv.push(format!("\"${{CMAKE_COMMAND}}\" -E env {}", quote(&setting)));
    }
    let offcc = match path_text(&launcher.offcc) {
        Ok(offcc) if offcc.contains('=') && !argv.is_empty() => {
            Err("`cmake -E env` would take its path for a variable".to_owned())
        }
        Ok(_) if survey.host.cxx.is_cl => Err("it takes no calls in cl's spelling".to_owned()),
        result => result.map_err(|error| error.message().to_owned()),
    };
    match offcc {
        Ok(offcc) => {
            argv.push(quote(&offcc));
            let values = [("OFFCC", &*quote(&offcc)), ("LAUNCHER", &argv.join(" "))];
            script.heading("Launchers");
            script.command(
                fill(include_str!("../../../templates/toolchain/launchers.cmake"), &values).trim_end(),
            );
        }
        Err(cause) => script.notice(format!("offcc is not made the compilers' launcher: {cause}")),
    }
    Ok(())
}
