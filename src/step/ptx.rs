//! Refuses PTX that the driver could not load. Where machine code is made of it, ptxas does that.

use std::path::Path;

use crate::demangle::readable;
use crate::disk;
use crate::error::{Error, Result};
use crate::source::ptx;
use crate::text::{list, printable};

const MOST_SYMBOLS: usize = 10;

/// The system calls: what ptxas leaves to the driver in a whole program. The PTX manual lists the first four.
const DRIVER_FUNCTIONS: &str = "vprintf malloc free __assertfail vfprintf __profile cudaResizeSharedMemory \
    cnpCtxSynchronize cnpDeviceGetAttribute cnpDeviceGetName cnpDeviceGetTotalMem cnpEventCreate cnpEventDestroy \
    cnpEventRecord cnpFuncGetAttribute cnpGetCacheConfig cnpGetDevice cnpGetDeviceCount cnpGetLastError cnpGetLimit \
    cnpGetParameterBuffer cnpGetParameterBufferV2 cnpGetSharedMemConfig cnpLaunchDevice cnpLaunchDeviceV2 \
    cnpSetLastError cnpStreamCreate cnpStreamDestroy cnpStreamWaitEvent";
/// Families of them, which grow with each toolkit.
const DRIVER_PREFIXES: &str = "__cuda_syscall cudaGraph cudaSubgrid cudaFabricOp cudaDeviceMemcpy";
/// clang declares these as empty variables. Unoptimised code takes their addresses, and never reads there.
const BUILT_IN_VARIABLES: &str = "threadIdx blockIdx blockDim gridDim clusterIdx clusterDim";

fn is_provided(name: &str) -> bool {
    DRIVER_FUNCTIONS.split(' ').chain(BUILT_IN_VARIABLES.split(' ')).any(|known| known == name)
        || DRIVER_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}

pub fn copy_resolved(input: &Path, output: &Path) -> Result<()> {
    let text = disk::read(input)?;
    let missing = ptx::unresolved(&text, is_provided);
    if missing.is_empty() {
        return disk::replace(output, |partial| std::fs::write(partial, text));
    }
    let names = missing.iter().take(MOST_SYMBOLS).map(|name| format!("`{}`", printable(&readable(name))));
    Err(Error::build(format!("the PTX uses {}, which neither it nor the driver defines", list(names)))
        .help("if another file defines it, set rdc = true; for the format ptx, set lto = true, which implies it")
        .help("if the program links this image at run time, give the device artifact device-link = \"later\""))
}
