//! Lets a call link the driver's libraries where the toolkit has no stubs of them.

use super::choice::Choice;
use super::line::{Audience, Item, Line, Mode};
use crate::disk;
use crate::error::Result;
use crate::linker::{Kind, Walk};
use crate::probe::Prober;
use crate::probe::stubs::LIBRARIES;

/// The call with a last `-L` for the stubs that it needs, and advice for each that cannot be made.
pub fn supply(prober: &Prober, line: &Line, choice: &Choice) -> Result<(Line, Vec<String>)> {
    let (mut argv, mut stubs, mut advice) = (Vec::new(), Vec::new(), Vec::new());
    for item in line.items.iter().filter(|_| matches!(line.mode, Mode::Link | Mode::Vendor)) {
        match item {
            Item::Library(name) => argv.push(format!("-l{name}")),
            Item::Option { audience: Audience::Link, argv: own } => argv.extend_from_slice(own),
            _ => {}
        }
    }
    argv.extend(choice.settings.link_flags.iter().filter(|_| line.mode == Mode::Link).cloned());
    let walk = Walk::of(&argv);
    let cuda = choice.toolchains.iter().find_map(|toolchain| toolchain.cuda.clone());
    for name in LIBRARIES {
        let file = format!("lib{name}.so");
        let is_unmet = walk.items.iter().any(|item| {
            let Kind::Library(own) = item.kind else { return false };
            let files = item.mode.file_names(own);
            files.contains(&file) && !walk.paths(&files).iter().any(|path| path.is_file())
        });
        if let Some((stub, cuda)) = is_unmet.then(|| prober.stub_for_link(cuda.clone(), name)).flatten() {
            advice.extend(stub.headers.is_empty().then(|| stub.advice(&cuda)));
            stubs.push(stub);
        }
    }
    let mut line = line.clone();
    if !stubs.is_empty()
        && let Some(dir) = crate::cli::stubs::write(&stubs, &disk::user_temp_dir()?)?
    {
        line.items
            .push(Item::Option { audience: Audience::Link, argv: vec![format!("-L{}", dir.display())] });
    }
    Ok((line, advice))
}
