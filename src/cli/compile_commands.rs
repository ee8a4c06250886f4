//! `offcc export compile-commands`.

use super::progress::Progress;
use super::project::Project;
use crate::disk;
use crate::driver::Prepared;
use crate::error::Result;
use crate::export::compile_commands::{self, FILE_NAME};
use crate::export::ownership::{self, Owner};

/// clangd refuses a database with a key that it does not know, so the checksum has a file of its own.
const CHECKSUM: &str = ".offcc-compile-commands";

pub fn export(project: &Project, force: bool) -> Result<()> {
    let Prepared { graph, dirs, .. } = project.prepare(&[])?;
    let files = compile_commands::export(&graph, &dirs);
    let (database, record) = (dirs.out.join(FILE_NAME), dirs.out.join(CHECKSUM));
    ownership::check(&database, force, |old| match disk::read_text(&record) {
        _ if old == files[&database] => Owner::Offcc,
        Ok(recorded) => Owner::by_record(&recorded, old),
        Err(_) if compile_commands::has_own_layout(old) => Owner::Offcc,
        Err(_) => Owner::User,
    })?;
    files.iter().try_for_each(|(path, text)| disk::write(path, text))?;
    disk::write(&record, ownership::checksum(&files[&database]))?;
    Progress::plain().line(&format!("wrote {}", database.display()));
    Ok(())
}
