//! Launchers, with the real sccache, sccache-dist, Redis and ccache.

mod in_front;
mod servers;

use std::process::Stdio;

use servers::{Client, Server, sccache};

use crate::call::Call;
use crate::fixtures::Toolchain;
use crate::kit::Kit;
use crate::support::{OFFCC, Project, installed, machine_code, text};

/// The names of its static kernel and variable hold the module id, and it calls the device library.
const SOURCE: &str = "#include \"factor.h\"\nstatic __device__ double offset;\n\
    static __global__ void wave(double* x) { *x = sin(*x) * FACTOR + offset; }\n\
    void launch(double* x) { wave<<<1, 1>>>(x); }\n";
const LIBRARY: &str = "build/libwave.a";
const BLAMED: &str = "the launcher";

fn checkout(settings: &str) -> Project {
    let mut project = Project::with(&[
        ("wave.cu", SOURCE),
        ("factor.h", "#define FACTOR 2\n"),
        ("host.cpp", "#include \"factor.h\"\nint factor() { return FACTOR; }\n"),
    ]);
    project.env("OFFCC_CACHE", "off");
    project.manifest(format!("[lib.wave]\nsources = ['*.cu', '*.cpp']\n{settings}"));
    project
}

/// Builds from nothing with the launcher and without, and expects the same bytes.
#[track_caller]
fn assert_equals_local(project: &Project, flags: &[&str]) {
    project.offcc(&["clean"]).ok();
    project.build(&[flags, &["--launcher=off"]].concat());
    let local = project.bytes(LIBRARY);
    project.offcc(&["clean"]).ok();
    project.build(flags).never_says(BLAMED);
    assert!(project.bytes(LIBRARY) == local, "the launcher changed the library under {flags:?}");
}

#[test]
fn a_worker_compiles_and_a_second_checkout_gets_the_results_from_redis() {
    let (redis, scheduler) = (Server::redis(), Server::scheduler());
    let worker = Server::worker(&scheduler);
    let settings = "arch = ['sm_80', 'sm_90']\nremote-jobs = 2";
    let expected = [("c++ [gcc]", 2), ("cubin [ptxas]", 2), ("cuda [cudafe++]", 1), ("ptx [cicc]", 2)];

    let (mut first, mut client) = (checkout(settings), Client::start(Some(&redis), Some(&scheduler)));
    client.serve(&mut first);
    assert_equals_local(&first, &[]);
    let mut stats = client.take_stats();
    // On a busy machine, sccache gives up on the jobs that wait while it packs and sends the compilers.
    if stats.number("dist_errors") > 0 {
        eprintln!("{}", client.log());
        first.run("redis-cli", &["-h", "127.0.0.1", "-p", &redis.port.to_string(), "flushall"]).ok();
        assert_equals_local(&first, &[]);
        stats = client.take_stats();
    }
    assert_eq!(stats.by_tool("cache_misses"), expected);
    assert_eq!((stats.compiled_on(&worker), stats.number("dist_errors")), (7, 0), "{}", client.log());
    let doctor = first.offcc(&["doctor", "--json"]).ok().json();
    for work in ["cicc", "ptxas", "cudafe++", "host"] {
        assert_eq!(doctor["launcher"]["jobs"][work], "caches-and-distributes");
    }

    let (mut second, mut client) = (checkout(settings), Client::start(Some(&redis), Some(&scheduler)));
    client.serve(&mut second);
    second.build(&[]).never_says(BLAMED);
    let stats = client.take_stats();
    assert_eq!(stats.by_tool("cache_hits"), expected);
    assert_eq!((stats.all("cache_misses"), stats.compiled_on(&worker)), (0, 0));
    assert!(second.bytes(LIBRARY) == first.bytes(LIBRARY));

    // As under Cargo: the output directory lies anywhere, and RUSTC_WRAPPER names the launcher.
    second.unset("OFFCC_LAUNCHER").env("RUSTC_WRAPPER", sccache());
    second.build(&["--out-dir", "../elsewhere"]).never_says(BLAMED);
    assert_eq!(client.take_stats().by_tool("cache_hits")[1..], expected[1..]);
    let [ours, theirs] = [second.path("../elsewhere/libwave.a"), first.path(LIBRARY)].map(machine_code::of);
    machine_code::assert_same(&ours, &theirs);
}

#[test]
fn a_worker_that_is_killed_during_a_job_leaves_the_right_result() {
    let scheduler = Server::scheduler();
    let mut worker = Server::worker(&scheduler);
    let (mut project, mut client) = (checkout(""), Client::start(None, Some(&scheduler)));
    project.manifest("[device.wave]\nsources = 'wave.cu'\nformat = 'fatbin'\narch = ['sm_80', 'sm_90']");
    project.build(&["--out-dir=local"]);
    client.serve(&mut project);
    let mut command = project.command(OFFCC);
    let build = command.args(["build", "--remote-jobs=2"]).stderr(Stdio::piped()).spawn().unwrap();
    worker.wait_until("a job arrives", Server::is_compiling);
    drop(worker);
    let ended = build.wait_with_output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    let stats = client.take_stats();
    assert!(stats.number("dist_errors") > 0, "{stats:?}");
    assert!(project.bytes("build/wave/wave.fatbin") == project.bytes("local/wave/wave.fatbin"));
}

#[test]
fn no_change_to_a_project_gets_a_wrong_hit() {
    let (mut project, mut client) = (checkout("arch = 'sm_80'"), Client::start(None, None));
    client.serve(&mut project);
    project.build(&[]);
    // The host's preprocessed text stays as it was, but the stub that it includes has another name.
    assert_equals_local(&project, &["--arch=sm_86"]);
    project.write("factor.h", "#define FACTOR 3\n");
    assert_equals_local(&project, &[]);
    client.take_stats();
    // The second build would be a hit, and sccache does not keep the IR.
    project.build(&["--lto"]).never_says(BLAMED);
    assert_equals_local(&project, &["--lto"]);
    assert!(client.take_stats().all("cache_hits") > 0);
}

#[test]
fn compiler_style_calls_get_their_stages_from_sccache() {
    let (mut project, mut client) = (checkout(""), Client::start(None, None));
    client.serve(&mut project);
    for (arch, stages) in [("-arch=sm_80", 4), ("--offload-arch=sm_80", 2)] {
        let compile = |project: &Project| {
            project.offcc(&[arch, "-c", "wave.cu", "-MD"]).ok().never_says(BLAMED);
            assert!(project.read("wave.d").contains("factor.h"));
            project.bytes("wave.o")
        };
        let first = compile(project.write("factor.h", "#define FACTOR 2\n"));
        client.take_stats();
        assert!(compile(&project) == first);
        assert_eq!(client.take_stats().all("cache_hits"), stages);
        assert!(compile(project.write("factor.h", "#define FACTOR 3\n")) != first);
    }
}

#[test]
fn debug_information_never_names_another_checkout() {
    let mut client = Client::start(None, None);
    let [mut first, mut second] = ["arch = 'sm_80'"; 2].map(checkout);
    client.serve(&mut first);
    client.serve(&mut second);
    // For the host alone, as in Cargo's dev profile; in portable line tables; and with full paths, where
    // nothing in cicc's input or arguments tells the checkouts apart.
    let full_paths = ["--debug", "--host-flags=-fdebug-prefix-map=/=/"];
    for (flags, counts) in [(&["--host-flags=-g"][..], (3, 0)), (&["--debug"], (2, 0)), (&full_paths, (1, 2))]
    {
        first.build(flags);
        client.take_stats();
        assert_equals_local(&second, flags);
        let stats = client.take_stats();
        assert_eq!((stats.all("cache_hits"), stats.all("cache_misses")), counts, "{flags:?}: {stats:?}");
    }
}

#[test]
fn clangs_device_passes_are_cached_and_never_sent_to_a_worker() {
    let (redis, scheduler) = (Server::redis(), Server::scheduler());
    let worker = Server::worker(&scheduler);
    // Two sources have CUDA's headers precompiled, and an open HIP library's compile lists its own headers.
    let cases =
        [(Toolchain::ClangCuda, &["a", "b"][..], ""), (Toolchain::Hip, &["a"], "device-link = 'later'")];
    for (toolchain, names, more) in cases {
        // It is HIP that sccache would send, and CUDA's ptxas would make this slow.
        let mut client =
            Client::start(Some(&redis), Some(&scheduler).filter(|_| toolchain == Toolchain::Hip));
        let [first, second] = [(); 2].map(|()| {
            let mut project = Project::with(&[("value.h", "#define VALUE 1\n")]);
            for name in names {
                let source = format!("#include \"value.h\"\n{}", toolchain.source(name, "VALUE"));
                project.write(format!("src/{name}.{}", toolchain.extension()), source);
            }
            project.manifest(format!(
                "[lib.wave]\nsources = 'src'\ninclude = '.'\n{}\n{more}",
                toolchain.settings()
            ));
            client.serve(&mut project);
            project
        });
        let passes =
            |counts: Vec<(&str, u64)>| counts.iter().find(|(tool, _)| tool.contains("clang")).map(|it| it.1);
        let count = Some(names.len() as u64);
        assert_equals_local(&first, &[]);
        let stats = client.take_stats();
        assert_eq!(passes(stats.by_tool("cache_misses")), count, "{stats:?}");
        assert_eq!((stats.compiled_on(&worker), stats.number("dist_errors")), (0, 0));

        second.build(&[]).never_says(BLAMED);
        assert_eq!(passes(client.take_stats().by_tool("cache_hits")), count);
        assert!(second.bytes(LIBRARY) == first.bytes(LIBRARY));
        // A hit must leave offcc knowing the headers.
        second.write("value.h", "#define VALUE 2\n").build(&[]).never_says(BLAMED);
        assert_eq!(passes(client.take_stats().by_tool("cache_misses")), count);
        assert_eq!(
            second.offcc(&["doctor", "--json"]).ok().json()["launcher"]["jobs"]["clang-device"],
            "caches"
        );
    }
}

#[test]
fn other_toolkits_get_hits_too_and_exported_rules_share_them() {
    let mut client = Client::start(None, None);
    // 13.5 puts an option after cicc's input, where sccache would take it for the input.
    for toolkit in ["matrix/cuda-13.5/nvidia/cu13", "matrix/cuda-12.9"] {
        let mut project = checkout("arch = 'sm_80'");
        client.serve(project.env("CUDA_PATH", installed(toolkit)));
        project.build(&[]).never_says(BLAMED);
        client.take_stats();
        project.offcc(&["clean"]).ok();
        project.offcc(&["export", "ninja"]).ok();
        project.run("ninja", &["-C", "build"]).ok().never_says(BLAMED);
        let stats = client.take_stats();
        assert_eq!((stats.all("cache_hits"), stats.number("compile_requests")), (5, 5), "{stats:?}");
    }
}

#[test]
fn a_compile_error_behind_sccache_is_not_blamed_on_it() {
    let (mut project, client) = (checkout("arch = 'sm_80'"), Client::start(None, None));
    client.serve(&mut project);
    project
        .write("factor.h", "#ifdef __CUDA_ARCH__\n#define FACTOR absent\n#else\n#define FACTOR 1\n#endif\n");
    let run = project.offcc(&["build"]).exits(1).says(&["cicc ended"]).never_says(BLAMED);
    assert_eq!(run.count("\"absent\" is undefined"), 1, "{run}");
}

#[test]
fn ccache_caches_the_host_compiles() {
    let mut project = checkout("arch = 'sm_80'\nlauncher = 'ccache'");
    let (cache, config) = (project.path("../ccache"), text(project.path("../ccache.conf")));
    project.env("CCACHE_DIR", cache).env("CCACHE_CONFIGPATH", config);
    let counts = |project: &Project| {
        let stats = project.run("ccache", &["--print-stats"]).ok().stdout;
        let count = |name: &str| -> u32 {
            stats.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
        };
        (count("direct_cache_hit") + count("preprocessed_cache_hit"), count("cache_miss"))
    };
    project.build(&[]);
    assert_eq!(counts(&project), (0, 2));
    assert_equals_local(&project, &[]);
    assert_eq!(counts(&project), (2, 2));
    let doctor = project.offcc(&["doctor", "--json"]).ok().json();
    assert_eq!(
        [&doctor["launcher"]["jobs"]["host"], &doctor["launcher"]["jobs"]["cicc"]],
        ["caches", "none"]
    );
}

/// Two machines with one sccache, and no cache of offcc's.
#[test]
fn sccache_comes_behind_offcc_as_a_launcher() {
    let (source, mut client) =
        ("#include \"factor.h\"\nKERNEL(first, FACTOR * x)", Client::start(None, None));
    let of_device = "#ifdef __CUDA_ARCH__\n#include \"device.h\"\n#else\n#define FACTOR 1\n#endif\n";
    for (kit, jobs) in [(Kit::nvcc(), 4), (Kit::clang(), 1)] {
        let mut call = Call::new(&kit, source, "");
        client.serve(&mut call.project);
        call.project.write("factor.h", of_device).write("device.h", "#define FACTOR 3\n");
        for outcome in ["cache_misses", "cache_hits"] {
            call.assert_like_the_compiler();
            assert_eq!(client.take_stats().all(outcome), jobs, "{}", client.log());
        }
        call.project.write("device.h", "#define FACTOR 5\n");
        call.assert_like_the_compiler();
        assert!(client.take_stats().all("cache_misses") > 0);
    }
}

#[test]
fn sccache_behind_the_launcher_leaves_debug_information_as_it_is() {
    let (kit, client) = (Kit::nvcc(), Client::start(None, None));
    let mut call = Call::new(&kit, "KERNEL(first, x)", "-g");
    let compile = |call: &Call| {
        call.project.offcc(&call.argv()).ok();
        call.project.bytes("k.o")
    };
    let local = compile(&call);
    client.serve(&mut call.project);
    assert!(compile(&call) == local);
}
