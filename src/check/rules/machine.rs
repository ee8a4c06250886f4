//! Objects for another processor or system.

use super::{Case, Fault};
use crate::check::object::Machine;
use crate::check::{Finding, Source};
use crate::error::Error;

pub fn check(case: &Case) -> Vec<Finding> {
    let objects = || case.resolved.taken.iter().filter_map(|each| Some((each, each.object.machine?)));
    let (wanted, reason, fix) = match &case.link.triple {
        Some(triple) => {
            let Some(machine) = Machine::of_triple(triple) else { return Vec::new() };
            // A compile flag such as -m32 has chosen another target.
            if objects().any(|(each, own)| case.input(each).source == Source::Own && own != machine) {
                return Vec::new();
            }
            (machine, format!("the target is {triple}"), triple.clone())
        }
        // Of several, this machine's is likelier to be the one that is meant.
        None => {
            let is_native = |machine: &Machine| machine.cpu == Some(std::env::consts::ARCH);
            let native =
                objects().find(|(_, machine)| is_native(machine) && machine.is_coff == cfg!(windows));
            let Some((model, machine)) = native.or(objects().next()) else { return Vec::new() };
            (machine, format!("{} is for {machine}", model.label), machine.to_string())
        }
    };
    case.findings(objects().filter(|(_, machine)| *machine != wanted).map(|(culprit, machine)| Fault {
        culprit,
        kind: machine.to_string(),
        is_fatal: true,
        error: Error::build(format!("{} is for {machine}, but {reason}", culprit.label)).help(format!(
            "rebuild {} for {fix}, or link the copy that was built for it",
            case.input(culprit).name
        )),
    }))
}
