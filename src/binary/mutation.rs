//! Seeded property tests: whatever is done to a real compiler's output, every reader returns, soon and small.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use super::{contents, launch, members, symbols};
use crate::project::arch::Arch;

const ROUNDS: u64 = 400;
/// The seeds take a few KiB each. All that a reader allocates counts, so this also bounds its loops.
const MOST_ALLOCATED: usize = 16 << 20;

const KERNEL: &str = r#"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, decltype(sizeof 0), struct Stream *);
__attribute__((global)) void fill(int *p) { *p = 1; }
"#;
const PTX: &str = "// {\n.version 8.0\n.target sm_80\n.address_size 64\n/* } */\n\
    .visible .entry fill(.param .u64 p)\n{\n.shared .b32 s;\nst.volatile.shared.u32 [s], 1;\nret;\n}\n";
/// What nvcc's host code does with a relocatable fatbinary, less the seconds that nvcc takes.
const RELOCATABLE: &str = ".section __nv_relfatbin,\"a\"\n.incbin \"zstd.fatbin\"\n\
    .section .rodata\n.incbin \"k.cubin\"\n.incbin \"k.ptx\"\n.incbin \"lz4.fatbin\"\n\
    .data\n.quad __cudaRegisterLinkedBinary_k\n";
const RECIPE: &str = r#"
ptxas -arch=sm_90a k.ptx -o k.cubin
for mode in none:plain speed:lz4 size:zstd; do
    fatbinary --create=${mode#*:}.fatbin --compress-all --compress-mode=${mode%:*} \
        --image3=kind=elf,sm=90a,file=k.cubin --image3=kind=ptx,sm=80,file=k.ptx
done
clang-22 -c rdc.s -o rdc.o
hip="clang-22 -x hip -nogpuinc -nogpulib -O1 --offload-arch=gfx90a:xnack+ -c k.hip"
$hip --offload-device-only --no-gpu-bundle-output -o k.hsaco
$hip --target=x86_64-pc-windows-msvc -o k.obj
$hip -fgpu-rdc --no-offload-new-driver -o old.o
$hip -fgpu-rdc --offload-new-driver -o new.o
lld-link-22 /dll /noentry /force:unresolved /out:k.dll k.obj
bundle="clang-offload-bundler-22 -type=o -targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+"
bundle="$bundle -input=/dev/null -input=k.hsaco"
$bundle -output=plain.bundle
COMPRESSED_BUNDLE_FORMAT_VERSION=2 $bundle -compress -output=2.bundle
COMPRESSED_BUNDLE_FORMAT_VERSION=3 $bundle -compress -output=3.bundle
llvm-offload-binary-22 -o k.offload --image=file=k.cubin,triple=nvptx64-nvidia-cuda,arch=sm_90a,kind=openmp
ar rcsD k.a rdc.o new.o
"#;
const MADE: &str = "k.ptx k.cubin plain.fatbin lz4.fatbin zstd.fatbin rdc.o k.hsaco k.obj k.dll old.o new.o \
    plain.bundle 2.bundle 3.bundle k.offload k.a";

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

struct Random(fastrand::Rng);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0.usize(..limit)
    }

    /// Headers are at the two ends, and elsewhere padding is most of a seed.
    fn place(&mut self, data: &[u8]) -> usize {
        let anywhere = self.below(data.len());
        match self.below(4) {
            0 => anywhere % 160,
            1 => data.len() - 1 - anywhere % 1024,
            _ => (0..16).map(|_| self.below(data.len())).find(|&at| data[at] != 0).unwrap_or(anywhere),
        }
    }

    fn mutate(&mut self, data: &mut Vec<u8>) {
        let at = self.place(data);
        let edges = [0, 1, 0x7fff_ffff, 0xffff_ffff, 1 << 63, u64::MAX - 7, u64::MAX, data.len() as u64];
        match self.below(8) {
            0 => data.truncate(at + 1),
            1 | 2 => data[at] ^= 1 << self.below(8),
            3 => data[at] = self.below(256) as u8,
            4 => {
                let from = self.place(data);
                let length = (data.len() - from.max(at)).min(64);
                data.copy_within(from..from + length, at);
            }
            _ => {
                let (width, edge) = (2 << self.below(3), edges[self.below(edges.len())].to_le_bytes());
                data[at / width * width..].iter_mut().zip(&edge[..width]).for_each(|(old, new)| *old = *new);
            }
        }
    }
}

#[allow(clippy::disallowed_methods)]
fn seeds() -> Vec<(&'static str, Vec<u8>)> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let data = variable("XDG_DATA_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".local/share"));
    let tools = data.join("offcc/cuda/nvidia/cu13/bin");
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in [("k.hip", KERNEL), ("k.ptx", PTX), ("rdc.s", RELOCATABLE)] {
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("PATH=$0:$PATH\n{RECIPE}")]).arg(tools).current_dir(&dir);
    let output = shell.output().unwrap();
    assert!(
        output.status.success(),
        "scripts/test installs these: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let read = |name| std::fs::read(dir.path().join(name)).unwrap();
    let mut seeds: Vec<_> = MADE.split(' ').map(|name| (name, read(name))).collect();

    // No installed tool writes these three, so they are made from their nearest kin.
    let (bundle, fatbin, mut offload) = (read("plain.bundle"), read("plain.fatbin"), read("k.offload"));
    let zlib = miniz_oxide::deflate::compress_to_vec_zlib(&bundle, 1);
    let size = (bundle.len() as u32).to_le_bytes();
    seeds.push(("1.bundle", [b"CCOB\x01\0\0\0", &size[..], &[0; 8], &zlib].concat()));
    seeds.push(("joined.fatbin", joined(&fatbin)));
    offload[4] = 2;
    offload[24..32].copy_from_slice(&1_u64.to_le_bytes());
    let entry = super::number(&offload, 16, 8).unwrap() as usize;
    offload[entry + 16] = 1;
    seeds.push(("2.offload", offload));
    seeds
}

/// The first image of `fatbin`, as the only part of a joined entry.
fn joined(fatbin: &[u8]) -> Vec<u8> {
    let [header, size] =
        [(20, 4), (24, 8)].map(|(at, width)| super::number(fatbin, at, width).unwrap() as usize);
    let (mut outer, mut inner) = (fatbin[16..80].to_vec(), fatbin[16..80].to_vec());
    outer[..8].copy_from_slice(&[0, 1, 1, 1, 136, 0, 0, 0]);
    inner[4..8].fill(0);
    let length = (136 + size as u64).to_le_bytes();
    [&fatbin[..8], &length, &outer, &[1, 0, 0, 0, 72, 0, 0, 0], &inner, &fatbin[16 + header..][..size]]
        .concat()
}

/// Runs every reader, and tells whether `inspect` would take the file.
fn read_all(data: &[u8]) -> bool {
    ALLOCATED.set(0);
    let contents = contents::read(data, &|_| Err("it is not there".to_owned()));
    for gpu in ["sm_90", "gfx90a"].iter().filter_map(|name| Arch::from_tool(name)) {
        contents.iter().for_each(|contents| drop(launch::judge(contents, &gpu)));
    }
    for member in members(data).unwrap_or_default() {
        let images = member.relocatable.iter().flat_map(|code| &code.images);
        assert!(
            images
                .map(|image| &image.bytes)
                .chain([&member.bytes])
                .all(|own| data.get(own.clone()).is_some())
        );
    }
    let _ = (symbols(data, true), symbols(data, false));
    assert!(ALLOCATED.get() < MOST_ALLOCATED, "{} bytes were allocated", ALLOCATED.get());
    contents.is_ok()
}

#[test]
fn no_mutation_makes_a_reader_panic_or_grow() {
    for (name, seed) in seeds() {
        let whole =
            contents::read(&seed, &|_| unreachable!()).unwrap_or_else(|cause| panic!("{name}: {cause}"));
        assert!(!whole.containers.is_empty(), "{name} holds no device code");
        let mut taken = 0;
        for round in 0..ROUNDS {
            let (mut data, mut random) = (seed.clone(), Random(fastrand::Rng::with_seed(round)));
            (0..=round % 3).for_each(|_| random.mutate(&mut data));
            let outcome = std::panic::catch_unwind(|| read_all(&data));
            taken += u64::from(outcome.unwrap_or_else(|_| panic!("{name} with the seed {round}")));
        }
        // zlib's checksum lets no change through.
        assert!(
            (u64::from(name != "1.bundle")..ROUNDS).contains(&taken),
            "{taken} mutants of {name} were taken, so they prove little"
        );

        // PTX is whole after any of its statements, and the others may end in a little padding.
        let (start, end) = match name {
            "k.ptx" => (PTX.find(".entry").unwrap(), 1),
            "k.dll" => (9, 512),
            _ => (9, 8),
        };
        for length in (start..seed.len() - end).step_by(seed.len() / 150 + 1) {
            assert!(!read_all(&seed[..length]), "{name} was taken when cut to {length} bytes");
        }
    }
}
