//! A cache in front of offcc, as in `sccache offcc -c k.cu`.

use super::servers::{Client, sccache};
use crate::fixtures::holds;
use crate::support::{OFFCC, Project, machine_code};

/// No device pass includes `host.h`, or meets `WORD`.
fn source() -> Project {
    let source = "__global__ void kernel() {}\n\
                  #ifndef __CUDA_ARCH__\n#include \"host.h\"\nconst char* text() { return TEXT WORD; }\n#endif\n";
    let mut project = Project::with(&[("k.cu", source)]);
    project.env("OFFCC_ARCH", "sm_80");
    project
}

/// `hits` tells how often the cache has answered since it was last asked.
fn every_change_is_seen(project: &mut Project, cache: &str, mut hits: impl FnMut(&Project) -> u64) {
    let compile = |project: &Project, text: &str, word: &str| {
        project.write("host.h", format!("#define TEXT \"{text}\"\n"));
        // Neither cache trusts a header that is as new as the call.
        project.run("touch", &["-d", "1 hour ago", "host.h", "k.cu"]).ok();
        project.run("rm", &["-f", "k.o", "k.d"]).ok();
        project.run(cache, &[OFFCC, "-c", "k.cu", &format!("-DWORD=\"{word}\""), "-MD", "-o", "k.o"]).ok();
        assert!(holds(&project.bytes("k.o"), [text, word].concat()), "{cache} missed {text} {word}");
        assert!(project.read("k.d").contains("host.h"));
    };
    compile(project, "first", "one");
    compile(project, "second", "one");
    compile(project, "second", "two");
    compile(project.env("OFFCC_ARCH", "sm_90"), "second", "two");
    assert_eq!(machine_code::archs(project.path("k.o")), ["sm_90"]);
    assert_eq!(hits(project), 0);
    compile(project.env("OFFCC_ARCH", "sm_80"), "first", "one");
    assert_eq!(hits(project), 1);
}

#[test]
fn sccache_sees_every_change() {
    let (mut client, mut project) = (Client::start(None, None), source());
    client.serve(&mut project);
    project.unset("OFFCC_LAUNCHER");
    every_change_is_seen(&mut project, &crate::support::text(sccache()), |_| {
        client.take_stats().all("cache_hits")
    });
}

#[test]
fn ccache_sees_every_change() {
    let mut project = source();
    project.env("CCACHE_DIR", project.path("cache")).env("CCACHE_SLOPPINESS", "include_file_ctime");
    every_change_is_seen(&mut project, "ccache", |project| {
        let stats = project.run("ccache", &["--print-stats"]).ok().stdout;
        stats.lines().filter_map(|line| line.split_once("_cache_hit\t")?.1.parse::<u64>().ok()).sum()
    });
}
