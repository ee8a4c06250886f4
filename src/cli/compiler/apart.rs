//! Calls that the vendor's driver gets in parts, by way of temporary files.

use std::path::Path;

use super::choice::{Choice, Source};
use super::inputs::Inputs;
use super::line::{Audience, Item, Line, Mode};
use super::{hand_on, perform_with, planned};
use crate::disk;
use crate::error::{Error, Result};
use crate::probe::Prober;
use crate::probe::facts::Compiler;

/// From this version on, clang names the side files of a link as GCC does.
const CLANG_WITH_DUMPDIR: u32 = 17;

pub fn in_directory(work: impl FnOnce(&Path) -> Result<i32>) -> Result<i32> {
    let dir = planned::private_dir()?;
    let status = work(&dir);
    let _ = std::fs::remove_dir_all(&dir);
    status
}

/// The copy is called `-` too, so that outputs get the same names.
pub fn with_input_copied(line: &Line, dir: &Path) -> Result<Line> {
    let (mut line, copy) = (line.clone(), dir.join("-"));
    std::fs::File::create(&copy)
        .and_then(|mut file| std::io::copy(&mut std::io::stdin(), &mut file))
        .map_err(Error::io("write", &copy))?;
    for item in &mut line.items {
        match item {
            Item::File { path, .. } if path == "-" => *path = copy.display().to_string(),
            _ => {}
        }
    }
    line.items.insert(0, Item::Option { audience: Audience::All, argv: vec!["-iquote.".to_owned()] });
    Ok(line)
}

pub fn compile_and_link(prober: &Prober, line: &Line, choice: &Choice, dir: &Path) -> Result<i32> {
    let mut link = line.clone();
    for (index, source) in choice.sources.iter().enumerate() {
        let object = dir.join(format!("{index}-{}.o", stem(source)));
        let (compile, written) = compile_line(prober, line, choice, source, dir)?;
        let status =
            hand_on(prober, &compile, &choice.for_part(std::slice::from_ref(source), Inputs::default()));
        let bytes = if line.is_dry { Ok(Vec::new()) } else { disk::read(Path::new(&written)) };
        let _ = std::fs::remove_file(&written);
        if !matches!(status, Ok(0)) {
            return status;
        }
        std::fs::write(&object, bytes?).map_err(Error::io("write", &object))?;
        let is_source = |item: &&mut Item| matches!(item, Item::File { path, .. } if *path == source.path);
        if let Some(item) = link.items.iter_mut().find(is_source) {
            *item = Item::File { path: object.display().to_string(), language: None };
        }
    }
    perform_with(prober, &link, &choice.for_part(&[], Inputs::scan(&prober.machine, &link)))
}

fn stem(source: &Source) -> String {
    Path::new(&source.path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The compile of one source, and its output. Compilers name side files after that, so it is chosen to give those
/// of a link: `app-main.gcno` for `main.c -o app`, and under clang `app.su`.
fn compile_line(
    prober: &Prober,
    line: &Line,
    choice: &Choice,
    source: &Source,
    dir: &Path,
) -> Result<(Line, String)> {
    let output = match &line.output {
        Some(output) if planned::is_stream(output) => Some(dir.join("a").display().to_string()),
        output => output.clone(),
    };
    let (prefix, stem) = (format!("{}-", output.as_deref().unwrap_or("a")), stem(source));
    let result = output.unwrap_or(format!("./{stem}.o"));
    let host = &prober.host(choice.settings.host_compiler.as_ref())?.cxx;
    let clang =
        match source.model.and_then(|model| choice.toolchain(model)).map(|toolchain| &toolchain.compiler) {
            Some(Compiler::Clang(clang)) => Some(clang.version),
            Some(Compiler::Nvcc { .. }) => None,
            None => host
                .is_clang
                .then_some(host.version)
                .filter(|_| choice.toolchains.iter().all(|toolchain| !toolchain.is_nvcc())),
        };
    let mut argv =
        [vec!["-c".to_owned()], line.dependencies.args_as_for(result.trim_start_matches("./"))].concat();
    let extension = format!("tmp{}", std::process::id());
    let written = match clang {
        Some(version) if version.0 >= CLANG_WITH_DUMPDIR => {
            argv.extend(["-Qunused-arguments".to_owned(), "-dumpdir".to_owned(), prefix]);
            Path::new(&result).with_extension(extension).display().to_string()
        }
        _ => format!("{prefix}{stem}.{extension}"),
    };
    let mut compile = line.for_file(&source.path);
    compile
        .items
        .retain(|item| !matches!(item, Item::Library(_) | Item::Option { audience: Audience::Link, .. }));
    // Before the user's options, which may have a `-dumpdir` too.
    compile.items.insert(0, Item::Option { audience: Audience::Driver, argv });
    (compile.mode, compile.output, compile.output_dir) = (Mode::Compile, Some(written.clone()), None);
    Ok((compile, written))
}
