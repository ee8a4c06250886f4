//! The GPUs of this machine. Having none is normal.

use std::path::Path;

use super::Machine;
use super::facts::{Query, Version};
use crate::project::arch::{Arch, Gfx, Sm};
use crate::text::number_after;

#[derive(Clone, Debug)]
pub struct Gpu {
    pub arch: Arch,
    pub name: String,
    /// The newest CUDA whose PTX its driver can read.
    pub driver: Option<Version>,
}

pub fn nvidia(machine: &Machine) -> Vec<Gpu> {
    let Some(smi) = machine.which("nvidia-smi") else { return listed_by(machine, "nvptx-arch") };
    let table = machine.run(&Query::new(&smi, ["--query-gpu=compute_cap,name", "--format=csv,noheader"]));
    if !table.success {
        return Vec::new();
    }
    let driver = Version::after(&machine.run(&Query::new::<&str>(&smi, [])).text, "CUDA Version: ");
    let gpu = |line: &str| {
        let (capability, name) = line.split_once(',')?;
        Some(Gpu { arch: Arch::Sm(Sm::parse(capability.trim())?), name: name.trim().to_owned(), driver })
    };
    table.text.lines().filter_map(gpu).collect()
}

pub fn amd(machine: &Machine) -> Vec<Gpu> {
    let gpu = |node: std::path::PathBuf| {
        let properties = crate::disk::read_text(&node.join("properties")).ok()?;
        let gfx = from_kernel(number_after(&properties, "gfx_target_version")?)?;
        Some(Gpu { name: gfx.to_string(), arch: Arch::Gfx(gfx), driver: None })
    };
    let nodes = machine.list(Path::new("/sys/class/kfd/kfd/topology/nodes"), "");
    if nodes.is_empty() {
        listed_by(machine, "amdgpu-arch")
    } else {
        nodes.into_iter().rev().filter_map(gpu).collect()
    }
}

/// The kernel writes `gfx90a` as 90010, and a CPU as 0.
fn from_kernel(version: u32) -> Option<Gfx> {
    let name = format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100);
    Gfx::parse(&name).filter(|_| version != 0)
}

/// Asks one of LLVM's tools, which print an architecture a line.
fn listed_by(machine: &Machine, tool: &str) -> Vec<Gpu> {
    let reply = machine.which(tool).map(|tool| machine.run(&Query::new::<&str>(&tool, [])));
    let text = reply.filter(|reply| reply.success).map(|reply| reply.text).unwrap_or_default();
    let gpu = |line: &str| {
        Some(Gpu { arch: Arch::from_tool(line.trim())?, name: line.trim().to_owned(), driver: None })
    };
    text.lines().filter_map(gpu).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_kernels_numbers_become_processor_names() {
        let name = |version| super::from_kernel(version).map(|gfx| gfx.to_string());
        assert_eq!(name(90010).as_deref(), Some("gfx90a"));
        assert_eq!(name(110001).as_deref(), Some("gfx1101"));
        assert_eq!(name(0), None);
    }
}
