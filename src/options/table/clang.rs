//! The options that only clang has.

use crate::options::Audience::Clang;
use crate::options::Syntax::{Flag, Joined, Prefix, PrefixAndSeparate, Separate, Switch, Value};
use crate::options::entry::{option, own};
use crate::options::{Effects as E, Entry, Meaning as M, Phase, Stage, Tool};

pub const OPTIONS: &[Entry] = &[
    // What the call does.
    own("--offload-arch --cuda-gpu-arch --amdgpu-target", Value, M::OffloadArch),
    own("--no-offload-arch --no-cuda-gpu-arch", Value, M::NoOffloadArch),
    own("-fopenmp-targets= --offload-targets=", Prefix, M::OpenMpTargets),
    own("-Xopenmp-target", PrefixAndSeparate, M::OpenMpOption),
    own("-fgpu-rdc -fcuda-rdc", Flag, M::Set("rdc", Some("true"))),
    own("-fno-gpu-rdc -fno-cuda-rdc", Flag, M::Set("rdc", Some("false"))),
    own("-foffload-lto", Flag, M::Set("lto", Some("full"))),
    own("-foffload-lto=", Prefix, M::Set("lto", None)),
    own("-fno-offload-lto", Flag, M::Set("lto", Some("off"))),
    own("-fgpu-default-stream=", Prefix, M::Set("default-stream", None)),
    own("-no-hip-rt --no-hip-rt", Flag, M::Set("runtime", Some("none"))),
    own("--hip-link", Flag, M::HipLink),
    // offcc is the driver, and reads the objects of both.
    own("--offload-new-driver --no-offload-new-driver --offload-link", Flag, M::Nothing),
    own("--cuda-path", Value, M::Variable("CUDA_PATH")),
    own("--rocm-path", Value, M::Variable("ROCM_PATH")),
    own("--hip-path", Value, M::Variable("HIP_PATH")),
    own("--rocm-device-lib-path --hip-device-lib-path", Value, M::Variable("HIP_DEVICE_LIB_PATH")),
    own("-emit-llvm --offload-device-only --offload-host-only --cuda-device-only --cuda-host-only", Flag, M::Stop(Phase::Other)),
    own("--emit-static-lib", Flag, M::Stop(Phase::Vendor)),
    own("--genco", Flag, M::Stop(Phase::CodeObject)),
    // For other tools.
    option("-Xclang", Value, Clang).means(M::Forward(Tool::Gnu)).with(&[E::LINES, E::DECLARATIONS]),
    option("-Xarch_", PrefixAndSeparate, Clang).means(M::Forward(Tool::Gnu)).with(&[E::DECLARATIONS]),
    option("-Xcuda-ptxas", Separate, Clang).means(M::Forward(Tool::Ptxas)).with(&[E::CODE_ONLY]),
    option("-Xoffload-linker", PrefixAndSeparate, Clang).means(M::ForStage(Stage::Linker)).with(&[E::CODE_ONLY]),
    option("-Xcuda-fatbinary", Separate, Clang).means(M::ForStage(Stage::Fatbinary)).with(&[E::CODE_ONLY]),
    option("-Xoffload-compiler", PrefixAndSeparate, Clang).with(&[E::UNKNOWN]),
    option("-mllvm", Value, Clang).means(M::Forward(Tool::Llvm)).with(&[E::CODE_ONLY]),
    option(
        "-Xclangas -Xanalyzer -mmlir -ccc-gcc-name -ccc-install-dir -module-dependency-dir -analyzer-output --analyzer-output \
         -darwin-target-variant -darwin-target-variant-triple -dsym-dir -fmodules-user-build-path -hlsl-entry \
         -gen-cdb-fragment-path -ccc-arcmt-migrate -ccc-objcmt-migrate -arcmt-migrate-report-output \
         -fexperimental-openacc-macro-override",
        Value,
        Clang,
    )
    .with(&[E::UNKNOWN]),
    option("-iframework -iframeworkwithsysroot -iapinotes-modules -iwithsysroot -ivfsoverlay -vfsoverlay -working-directory", Joined, Clang).with(&[E::UNKNOWN]),
    option("-module- -multi-lib-config -gen- -gmodules", Prefix, Clang).with(&[E::UNKNOWN]),
    // Files.
    option("-cxx-isystem -stdlib++-isystem -isystem-after -internal-isystem -internal-externc-isystem -imsvc", Joined, Clang).with(&[E::INCLUDE_DIRECTORY]),
    option("-include-pch", Separate, Clang).with(&[E::READS, E::OPAQUE]),
    option("-MJ -dependency-file -dependency-dot -serialize-diagnostics --serialize-diagnostics", Joined, Clang).with(&[E::WRITES, E::LINES]),
    option("--config", Value, Clang).with(&[E::SEARCHES, E::SEARCH_PATHS, E::OPAQUE]),
    option("-resource-dir", Value, Clang).with(&[E::SEARCH_PATHS, E::OPAQUE]),
    option("--gcc-toolchain --gcc-install-dir --gcc-triple", Value, Clang).with(&[E::SEARCH_PATHS, E::TARGET]),
    option("-mthread-model", Separate, Clang).with(&[E::TARGET]),
    option("--hip-device-lib --libomptarget-amdgcn-bc-path --libomptarget-amdgpu-bc-path --libomptarget-nvptx-bc-path", Switch, Clang).with(&[E::SEARCHES]),
    option("--gpu-instrument-lib --ptxas-path --warning-suppression-mappings -mlink-builtin-bitcode -mlink-bitcode-file", Value, Clang).with(&[E::READS, E::OPAQUE]),
    // Device code.
    option(
        "-fcuda-flush-denormals-to-zero -fcuda-approx-transcendentals -fcuda-short-ptr -fcuda-allow-variadic-functions \
         -fgpu-allow-device-init -fgpu-approx-transcendentals -fgpu-defer-diag -fgpu-exclude-wrong-side-overloads \
         -fgpu-flush-denormals-to-zero -fgpu-inline-threshold -fhip-fp32-correctly-rounded-divide-sqrt \
         -fhip-kernel-arg-name -fhip-new-launch-api -foffload-implicit-host-device-templates -foffload-uniform-block \
         --cuda-feature --gpu-max-threads-per-block --hip-version --no-cuda-version-check --cuda-path-ignore-env \
         --no-gpu-bundle-output -cuid -nogpulib -nocudalib --no-offloadlib",
        Switch,
        Clang,
    ),
    option("--offload-compress --no-offload-compress", Flag, Clang).with(&[E::CODE_ONLY, E::IN_BITCODE]),
    option("--offload-compression-level=", Prefix, Clang).with(&[E::CODE_ONLY, E::IN_BITCODE]),
    option("--cuda-include-ptx=", Prefix, Clang).means(M::IncludePtx(true)).with(&[E::CODE_ONLY]),
    option("--no-cuda-include-ptx=", Prefix, Clang).means(M::IncludePtx(false)).with(&[E::CODE_ONLY]),
    option("-fgpu-sanitize --cuda-noopt-device-debug", Flag, Clang).with(&[E::LINES, E::DECLARATIONS]),
    option("-fno-cuda- -fno-gpu- -fno-hip-", Prefix, Clang),
    option("-nogpuinc -nocudainc --no-offload-inc -nohipwrapperinc", Flag, Clang).with(&[E::DECLARATIONS]),
    option("-fcuda- -fgpu- -fhip- -nogpu --cuda- --gpu- --hip- --hipstdpar -gpulibc", Prefix, Clang).with(&[E::UNKNOWN]),
    // Messages.
    option("-Qunused-arguments --start-no-unused-arguments --end-no-unused-arguments", Flag, Clang).with(&[E::CODE_ONLY]),
    option("-R", Prefix, Clang).with(&[E::LINES, E::CODE_ONLY]),
    option("--system-header-prefix --no-system-header-prefix", Value, Clang),
    option("--driver-mode", Switch, Clang),
];
