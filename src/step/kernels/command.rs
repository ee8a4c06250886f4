//! Runs cicc on guarded copies of its input.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Runner, guard};
use crate::disk;
use crate::error::Result;
use crate::source::join::Refusal;
use crate::source::module::{Function, Module};

/// Each part has files of its own for these.
const SIDE_OUTPUTS: &[&str] = &["--gen_c_file_name", "--stub_file_name", "--gen_device_file_name"];

/// cicc's command, with the places of its files among the arguments.
pub struct Command<'a> {
    pub args: &'a [String],
    pub cwd: &'a Path,
    pub input: usize,
    pub output: usize,
}

/// One run of cicc.
pub struct Part {
    pub ptx: String,
    pub messages: String,
}

/// Those have numbers. A later stage speaks only of the kernels that it gets.
pub fn is_from_front_end(messages: &str) -> bool {
    let is_known = |line: &str| {
        line.is_empty()
            || line.starts_with([' ', '\t'])
            || line.starts_with("Remark: ")
            || line.contains("): warning #")
    };
    messages.lines().all(is_known) && !messages.contains(guard::NAME)
}

impl Command<'_> {
    pub fn path(&self, at: usize) -> PathBuf {
        self.cwd.join(&self.args[at])
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    pub fn id(&self) -> Vec<u8> {
        let at = self.args.iter().position(|arg| arg == "--module_id_file_name");
        at.and_then(|at| disk::read(&self.path(at + 1)).ok()).unwrap_or_default()
    }

    /// Compiles each text. The first writes the stub.
    pub fn run(&self, texts: &[Vec<u8>], runner: &mut dyn Runner) -> std::result::Result<Vec<Part>, Refusal> {
        let makes_id = self.has("--gen_module_id_file");
        let is_own = |part: usize, at: usize| {
            let flag = &*self.args[at.saturating_sub(1)];
            [self.input, self.output].contains(&at)
                || part > 0 && (SIDE_OUTPUTS.contains(&flag) || makes_id && flag == "--module_id_file_name")
        };
        let command = |part| {
            let arg = |(at, arg): (usize, &String)| match arg.rsplit_once('.').filter(|_| is_own(part, at)) {
                Some((stem, extension)) => format!("{stem}.part{part}.{extension}"),
                None => arg.clone(),
            };
            Vec::from_iter(self.args.iter().enumerate().map(arg))
        };
        let commands = Vec::from_iter((0..texts.len()).map(command));
        let written = commands
            .iter()
            .zip(texts)
            .try_for_each(|(args, text)| disk::write(&self.cwd.join(&args[self.input]), text));
        let part = |(args, (messages, result)): (&Vec<String>, (String, Result<()>))| {
            let ptx = result
                .and_then(|()| disk::read_text(&self.cwd.join(&args[self.output])))
                .or(Err("it has an error"))?;
            is_from_front_end(&messages)
                .then_some(Part { ptx, messages })
                .ok_or("it has a warning that only the whole compile gives right")
        };
        let parts = written
            .or(Err("its parts cannot be written"))
            .and_then(|()| commands.iter().zip(runner.run(&commands)).map(part).collect());
        let own =
            commands.iter().flat_map(|args| args.iter().zip(self.args).filter(|(own, usual)| own != usual));
        own.for_each(|(path, _)| drop(disk::remove(&self.cwd.join(path))));
        parts.map_err(String::from)
    }
}

pub fn read(parts: &[Part]) -> std::result::Result<Vec<Module<'_>>, Refusal> {
    parts
        .iter()
        .map(|part| Module::read(&part.ptx))
        .collect::<Option<_>>()
        .ok_or_else(|| "its PTX has a form that offcc does not know".to_owned())
}

/// The kernels that got code, by their symbols.
pub fn compiled<'m, 'a>(modules: &'m [Module<'a>]) -> HashMap<&'a str, (&'m Module<'a>, Function<'a>)> {
    let all = modules
        .iter()
        .flat_map(|module| module.kernels().map(move |kernel| (kernel.name, (module, *kernel))));
    all.filter(|(_, (_, kernel))| guard::skipped(kernel).is_none()).collect()
}
