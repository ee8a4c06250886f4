//! `--version`, from which build systems learn what they may ask of their compiler.

use std::io::Write;

use super::choice::Choice;
use super::hand_on::Handed;
use super::line::{Line, Mode};
use crate::error::Result;
use crate::probe::facts::Query;
use crate::probe::{Prober, model_of_cu};
use crate::project::Model;

const OWN: &str = concat!("offcc ", env!("CARGO_PKG_VERSION"), "\n");
const CUDA_RELEASE: &str = "Cuda compilation tools";

pub fn print(prober: &Prober, mut line: Line) -> Result<()> {
    line.mode = Mode::Other;
    // That there is no compiler is `doctor`'s to explain.
    let Ok(choice) = Choice::make(prober, &line) else { return crate::cli::print_result(OWN) };
    let [banner, messages] =
        Handed::new(prober, &line, &choice).and_then(|handed| handed.capture(prober)).unwrap_or_default();
    let _ = std::io::stderr().write_all(messages.as_bytes());
    // Meson takes the first number for clang's version.
    let mut text = if banner.contains("clang version") { banner + OWN } else { OWN.to_owned() + &banner };
    if !text.contains(CUDA_RELEASE) {
        text.extend(cuda_release(prober, &line, &choice));
    }
    crate::cli::print_result(&text)
}

/// A call that names no file speaks for `.cu` files too. Meson asks for their depfiles only if it finds this line.
fn cuda_release(prober: &Prober, line: &Line, choice: &Choice) -> Option<String> {
    let settings = &choice.settings;
    let of_cu =
        || line.files().next().is_none().then(|| settings.model.unwrap_or(model_of_cu(prober, settings)));
    choice.offload_model().or_else(of_cu).filter(|&model| model == Model::Cuda)?;
    let toolchain = prober.choose(Model::Cuda, settings).ok()?.toolchain;
    let answer =
        prober.machine.answer(&Query::new(toolchain.cuda().tool("ptxas").ok()?, ["--version"])).ok()?;
    answer.lines().find(|text| text.starts_with(CUDA_RELEASE)).map(|text| format!("{text}\n"))
}
