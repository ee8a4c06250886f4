//! How `offcc run` starts a program, which may be for another machine.

use std::path::Path;
use std::process::Command;

use crate::error::{Error, Result};
use crate::probe::Prober;

/// The arguments that go before the program.
pub struct Runner(Vec<String>);

impl Runner {
    /// Cargo's variable names it, so that one setting serves both tools.
    pub fn find(prober: &Prober) -> Result<Self> {
        let (target, builder) = (&prober.target, prober.target.of_builder());
        let variable =
            format!("CARGO_TARGET_{}_RUNNER", target.triple.to_uppercase().replace(['-', '.'], "_"));
        let runs_here = target.cpu() == builder.cpu() && target.is_windows() == builder.is_windows();
        let argv = if runs_here { Vec::new() } else { prober.machine.var_args(&variable)? };
        if runs_here || !argv.is_empty() {
            return Ok(Self(argv));
        }
        let example = match target.is_windows() {
            true => "wine".to_owned(),
            false => format!("qemu-{} -L /usr/{}", target.cpu(), target.gnu_name()),
        };
        Err(Error::input(format!("this machine cannot run a program for {}", target.triple))
            .help(format!("set {variable} to a command that can, such as `{example}`")))
    }

    pub fn command(&self, program: &Path) -> Command {
        let Some((runner, args)) = self.0.split_first() else { return Command::new(program) };
        let mut command = Command::new(runner);
        command.args(args).arg(program);
        command
    }
}
