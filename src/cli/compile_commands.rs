//! `offcc export compile-commands`.

use super::progress::Progress;
use super::project::Project;
use crate::disk;
use crate::driver::Prepared;
use crate::error::Result;
use crate::export::compile_commands::{self, FILE_NAME};

pub fn export(project: &Project) -> Result<()> {
    let Prepared { graph, folders, .. } = project.prepare(&[])?;
    for (path, text) in compile_commands::export(&graph, &folders) {
        disk::write(&path, text)?;
    }
    Progress::plain().line(&format!("wrote {}", folders.out.join(FILE_NAME).display()));
    Ok(())
}
