//! cl, and the programs that drivers hand options on to.

use crate::options::Audience::{Clang, Host, Nvcc, Ptxas};
use crate::options::Syntax::{Flag, Joined, Prefix, Switch, Value};
use crate::options::entry::option;
use crate::options::{Effects as E, Entry, Meaning as M};

pub const CL: &[Entry] = &[
    option("-external:I", Joined, Host).with(&[E::INCLUDE_DIRECTORY]),
    option("-FI", Joined, Host).with(&[E::FORCED_INCLUDE]),
    option("-std:", Prefix, Host).means(M::Set("std", None)),
    option("-MD -MDd -MT -MTd -nologo -bigobj -utf-8 -Z7 -J -sdl", Flag, Host),
    option(
        "-EH -G -O -W -Zc: -Zp -arch: -diagnostics: -external:W -fp: -openmp -permissive -w",
        Prefix,
        Host,
    ),
];

pub const ASSEMBLER: &[Entry] = &[
    option("--noexecstack --fatal-warnings --32 --64 --compress-debug-sections", Switch, Host),
    option("-m", Prefix, Host),
    option("-I", Joined, Host).with(&[E::INCLUDE_DIRECTORY, E::LINES]),
    option("-g --gdwarf", Prefix, Host).with(&[E::LINES]),
    option("-a", Prefix, Host).with(&[E::SIDE_FILES]),
];

pub const PTXAS: &[Entry] = &[
    option(
        "-v --verbose -w --disable-warnings -Werror --warning-as-error -warn- --warn-on- -suppress- --suppress- -g --device-debug \
         -lineinfo --generate-line-info -O -no-bb-merge --dont-merge-basicblocks -ret-end --return-at-end \
         -disable-optimizer-consts --disable-optimizer-constants -opt-fp-atomics --optimize-float-atomics -sp-bounds-check \
         --sp-bounds-check -preserve-relocs --preserve-relocs",
        Prefix,
        Ptxas,
    ),
    option(
        "--opt-level -Ofc --Ofast-compile -allow-expensive-optimizations --allow-expensive-optimizations -dlcm --def-load-cache -dscm \
         --def-store-cache -flcm --force-load-cache -fscm --force-store-cache -fmad --fmad -maxrregcount --maxrregcount -maxntid \
         --maxntid -minnctapersm --minnctapersm -regUsageLevel --register-usage-level -split-compile --split-compile -pic \
         --position-independent-code",
        Value,
        Ptxas,
    ),
    option("-optf --options-file", Value, Ptxas).means(M::OptionsFile).with(&[E::READS, E::OPAQUE]),
];

pub const NVIDIA: &[Entry] = &[
    option("--diag_suppress --diag_warning --diag_error --diag_remark", Value, Nvcc).with(&[E::DIAGNOSTIC]),
    option(
        "--display_error_number --promote_warnings -w -v --verbose -O -compress --compress -suppress- --suppress- --ignore-host-info",
        Prefix,
        Nvcc,
    ),
    option("-optf --options-file", Value, Nvcc).means(M::OptionsFile).with(&[E::READS, E::OPAQUE]),
];

pub const LLVM: &[Entry] = &[option(
    "-amdgpu- --amdgpu- -nvptx- --nvptx- -inline-threshold --inline-threshold -unroll- --unroll- -pragma-unroll- \
     -enable-post-misched --enable-post-misched --lsr-drop-solution -greedy-reverse-local-assignment",
    Prefix,
    Clang,
)];
