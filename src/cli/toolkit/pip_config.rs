//! pip's settings, from where "Configuration" in pip's manual says that it reads them.

use std::path::PathBuf;

use configparser::ini::Ini;

use crate::disk;
use crate::error::{Error, Result};
use crate::probe::Machine;

/// The value of a setting such as `index-url`, and where it is set.
pub fn setting(machine: &Machine, key: &str) -> Result<Option<(String, String)>> {
    let variable = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
    if let Some(value) = machine.var(&variable) {
        return Ok(Some((value, variable)));
    }
    let mut read = Vec::new();
    for path in files(machine).into_iter().filter(|path| path.is_file()) {
        let mut ini = Ini::new();
        ini.set_multiline(true);
        // A `#` or `;` in a value is part of it, as in a password.
        ini.set_inline_comment_symbols(Some(&[]));
        ini.read(disk::read_text(&path)?.trim_start_matches('\u{feff}').replace('\r', "\n")).map_err(
            |_| {
                Error::input(format!("{} is not in the form of pip's configuration", path.display()))
                    .help("correct it; `pip config list` says where it is wrong")
            },
        )?;
        read.push((ini, path));
    }
    let value = |section| {
        read.iter().find_map(|(ini, path)| {
            let value = ini.get(section, key).or_else(|| ini.get(section, &key.replace('-', "_")))?;
            Some((value.trim().to_owned(), path.display().to_string()))
        })
    };
    Ok(value("install").or_else(|| value("global")).filter(|(value, _)| !value.is_empty()))
}

/// The one that wins comes first.
fn files(machine: &Machine) -> Vec<PathBuf> {
    let (named, under) = (machine.var("PIP_CONFIG_FILE").map(PathBuf::from), |name| machine.var_paths(name));
    if named.as_ref().is_some_and(|path| path.as_os_str().eq_ignore_ascii_case(disk::NULL)) {
        return Vec::new();
    }
    let (name, user, global) = match cfg!(windows) {
        true => ("pip.ini", [under("APPDATA"), under("USERPROFILE")].concat(), under("ProgramData")),
        false => {
            let shared = Some(under("XDG_CONFIG_DIRS")).filter(|dirs| !dirs.is_empty());
            (
                "pip.conf",
                Vec::from_iter(machine.user_dir("CONFIG", ".config")),
                shared.unwrap_or(vec!["/etc/xdg".into()]),
            )
        }
    };
    let in_pip = |dirs: Vec<PathBuf>| Vec::from_iter(dirs.iter().map(|dir| dir.join("pip")));
    let mut user = in_pip(user);
    user.extend(under("HOME").iter().map(|home| home.join(".pip")));
    if named.as_ref().is_some_and(|path| path.exists()) {
        user.clear();
    }
    let dirs =
        [under("VIRTUAL_ENV"), under("CONDA_PREFIX"), user, vec!["/etc".into()], in_pip(global)].concat();
    named.into_iter().chain(dirs.iter().map(|dir| dir.join(name))).collect()
}
