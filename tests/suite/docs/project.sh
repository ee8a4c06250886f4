# shellcheck shell=bash
# The project in which each block of the manual is tried, and the functions that its comments can call.
# CHECKOUT is the repository, and INSTALLED the directory that scripts/install fills.
set -Eeuo pipefail
trap 'echo "this failed: $BASH_COMMAND" >&2' ERR
PROJECT=$PWD
export CARGO_NET_OFFLINE=true

# write PATH: from standard input.
write() {
    mkdir -p "$(dirname "$1")"
    cat >"$1"
}

manifest() { printf '%s\n' "$@" >offcc.toml; }

# kernels PATH...: sources of one kernel each, named after the file.
kernels() {
    local path name
    for path; do
        name=${path##*/}
        {
            [[ $path != *.hip ]] || echo '#include <hip/hip_runtime.h>'
            echo "__global__ void ${name%.*}(int* out) { *out = 1; }"
        } >"$path"
    done
}

# wrapper NAME BODY: a script, first on PATH.
wrapper() {
    printf '#!/bin/sh\n%s\n' "$2" >"$PROJECT/../bin/$1"
    chmod +x "$PROJECT/../bin/$1"
}

# example NAME: a copy of examples/NAME, at that path.
example() { tar -C "$CHECKOUT" --exclude=build --exclude=target -cf - "examples/$1" | tar -xf -; }

# crate [BUILD-DEPENDENCY]: makes this directory a crate, by default on offcc with the features $FEATURES.
crate() {
    local offcc="offcc = { path = '$CHECKOUT', default-features = false, features = [${FEATURES:-}] }"
    printf '%s\n' '[package]' "name = '$CRATE'" "edition = '2024'" '[build-dependencies]' "${1:-$offcc}" >Cargo.toml
    cp "$CHECKOUT/Cargo.lock" .
    [ -e src/main.rs ] || echo 'fn main() {}' >src/main.rs
    [ $# = 0 ] || CARGO_NET_OFFLINE=false cargo fetch --quiet
}

# A toolkit that other tools can use, whose nvcc notes its arguments.
plain_nvcc() {
    local root=$INSTALLED/matrix/cuda-12.9
    wrapper nvcc "echo \"\$*\" >>'$PROJECT/../nvcc.log'; exec '$root/bin/nvcc' \"\$@\""
    export CUDA_PATH=$root/targets/x86_64-linux
    export LIBRARY_PATH=$CUDA_PATH/lib LD_LIBRARY_PATH=$CUDA_PATH/lib
}

nvcc_got() {
    local part
    for part; do grep -qF -e "$part" "$PROJECT/../nvcc.log" || { cat "$PROJECT/../nvcc.log"; echo "lacks $part"; false; }; done
}

nvcc_never_got() {
    local part
    for part; do if grep -F -e "$part" "$PROJECT/../nvcc.log"; then echo "has $part"; false; fi; done
}

# sccache on PATH, with a server and a store that belong to this project.
own_sccache() {
    export PATH=$PATH:$INSTALLED/matrix/sccache/bin
    export SCCACHE_SERVER_UDS=$PROJECT/../sccache.socket SCCACHE_DIR=$PROJECT/../sccache SCCACHE_CONF=/dev/null
    sccache --start-server >/dev/null 2>&1
    trap 'sccache --stop-server >/dev/null' EXIT
}

# The try_ functions take a block on standard input.

# try_manifest SUBCOMMAND. Settings alone are the project's defaults.
try_manifest() {
    local block
    block=$(cat)
    grep -q '^\[' <<<"$block" || block="[defaults]"$'\n'$block
    grep -qE '^\[(bin|lib|device)\.' <<<"$block" || block+=$'\n'$(cat offcc.toml)
    manifest "$block"
    offcc "$1" >/dev/null
}

# The checkout must be what the version and features ask for.
try_dependencies() {
    crate
    { printf '%s\n' '[package]' "name = '$CRATE'" "edition = '2024'"; cat; } >Cargo.toml
    cargo --config "patch.crates-io.offcc.path='$CHECKOUT'" update --workspace
    if grep -F '[[patch.unused]]' Cargo.lock; then false; fi
}

try_build_script() {
    cat >build.rs
    [ -e Cargo.toml ] || crate
    cargo run
}

try_cmake() {
    local block
    block=$(cat)
    [[ $block == *project\(* ]] || block=$'project(manual CXX)\n'$block
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' "$block" >CMakeLists.txt
    cmake -G Ninja -S . -B out
    cmake --build out
}

# The blocks are written for a machine with no GPU.
wrapper nvidia-smi 'echo "No devices were found"; exit 6'

mkdir -p src/hopper kernels include
kernels src/pull.cu src/hopper/tma.cu kernels/reduce.cu gpu.cu
echo 'int main() { return 0; }' >main.cpp
echo '__device__ int force(int);' >include/force.h
echo '__device__ int twice(int x) { return 2 * x; }' >math.cu
echo '__device__ int twice(int); __global__ void sim(int* out) { *out = twice(*out); }' >sim.cu
echo '__device__ int force(int x) { return -x; }' >force.cu
printf '%s\n' '#include "force.h"' '__global__ void step(int* out) { *out = force(*out); }' >step.cu
manifest '[lib.physics]' 'sources = ["src/**/*.cu"]' '[bin.sim]' 'sources = ["main.cpp"]' 'deps = ["physics"]'
