//! `offcc toolkit`, against an index on loopback.

mod index;

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc::channel;

use index::{Index, PLATFORM, wheel};

use crate::fixtures::{examined, plug_in, snapshot};
use crate::support::{OFFCC, Project, Run, text};

fn toolkit(project: &Project, args: &str) -> Run {
    project.offcc(&Vec::from_iter(std::iter::once("toolkit").chain(args.split(' '))))
}

fn versions(project: &Project) -> Vec<String> {
    let listed = toolkit(project, "list").ok().stdout;
    listed.split_whitespace().filter_map(|word| word.strip_prefix("cuda@")).map(String::from).collect()
}

#[test]
fn the_newest_whole_release_is_installed_found_extended_and_removed() {
    let index = Index::start();
    let project = index.user();
    assert!(examined(&project, "cuda")["error"].as_str().unwrap().contains("offcc toolkit install cuda"));
    assert!(index.0.lock().unwrap().requests.is_empty());

    toolkit(&project, "install cuda")
        .ok()
        .says(&["licence", "passed over: CUDA 13.2.0 needs nvidia-cuda-nvcc"]);
    let root = project.path("my data/offcc/toolkits/cuda-13.1.1");
    assert_eq!(project.read(root.join("include/cuda_runtime_api.h")), "13.1.1");
    assert_eq!(project.read(root.join("licenses/nvidia-nvvm.txt")), "Terms");
    project.run(root.join("bin/ptxas"), &["--version"]).ok();
    project.offcc(&["doctor"]).ok().says(&[&text(&root)]);

    let before = snapshot(&root.join("bin"));
    toolkit(&project, "install cuda --with cusolver").ok().never_says("nvcc-");
    assert!(
        project.exists(root.join("lib64/libcublas.so")) && before[1..] == snapshot(&root.join("bin"))[1..]
    );
    toolkit(&project, "install cuda --with cublass").exits(2).says(&["did you mean `cublas`"]);
    toolkit(&project, "install cuda@13.1").ok().never_says("downloading");

    toolkit(&project, "install cuda@13.0").ok().says(&["builds prefer", "CUDA_PATH"]);
    assert_eq!(versions(&project), ["13.1.1", "13.0.2"]);
    toolkit(&project, "remove cuda").exits(2).says(&["cuda@13.1.1, cuda@13.0.2"]);
    toolkit(&project, "remove cuda@13.1").ok();
    assert!(versions(&project) == ["13.0.2"] && !root.exists());
}

#[test]
fn the_driver_limits_the_default_and_wrong_requests_are_explained() {
    let mut project = Index::start().user();
    plug_in(&mut project, "9.0", "12.8");
    toolkit(&project, "install cuda").exits(1).says(&["up to 12.8", "upgrade the driver"]);
    toolkit(&project, "install cuda@12.9").exits(2).says(&["have no nvcc"]);
    toolkit(&project, "install cuda@14").exits(2).says(&["it lists 13.2, 13.1, 13.0"]);
    toolkit(&project, "install rocm").exits(2).says(&["write cuda"]);
    plug_in(&mut project, "9.0", "13.0");
    toolkit(&project, "install cuda").ok();
    assert_eq!(versions(&project), ["13.0.2"]);
    toolkit(&project, "install cuda@13.1").ok().says(&["cannot read the PTX of CUDA 13.1.1"]);
}

#[test]
fn pips_configuration_names_the_index_and_its_password_is_never_shown() {
    let index = Index::start();
    let mut project = index.user();
    let lines = format!(
        "\u{feff}# mine\r\n[global]\r\nindex-url = http://127.0.0.1:1\r\n[install]\rindex_url = http://me:s%40cret@{}/simple/\r\n",
        index.1
    );
    project.env("PIP_INDEX_URL", "").write("home/.config/pip/pip.conf", lines);
    toolkit(&project, "install cuda").ok().says(&["pip.conf"]).never_says("cret");
    assert!(index.0.lock().unwrap().requests.iter().all(|head| head.contains("Basic bWU6c0BjcmV0")));
    index.0.lock().unwrap().files.clear();
    toolkit(&project, "install cuda").exits(1).says(&["404"]).never_says("cret");
}

#[test]
fn a_wheel_that_is_damaged_or_leads_outside_leaves_nothing() {
    let index = Index::start();
    let project = index.user();
    let outside = text(project.path("outside"));
    for (post, entry) in
        [("nvidia/cu13/../../../../../../outside", "x"), (&*outside, "x"), ("nvidia/cu13/lib", "-> /")]
            .iter()
            .enumerate()
    {
        index.offer("nvidia-nvvm", &format!("13.0.2.post{post}"), PLATFORM, wheel("", &[*entry]), "");
        toolkit(&project, "install cuda@13.0").exits(1).says(&["could lead out of the toolkit"]);
    }
    index
        .0
        .lock()
        .unwrap()
        .files
        .get_mut(&format!("/files/nvidia_nvvm-13.1.1-py3-none-{PLATFORM}.whl?a&b"))
        .unwrap()[0] ^= 1;
    toolkit(&project, "install cuda@13.1").exits(1).says(&["its SHA-256 checksum is"]);
    let left = Vec::from_iter(
        snapshot(&project.path("my data/offcc/toolkits")).into_iter().skip(1).map(|(path, ..)| text(path)),
    );
    assert!(left.iter().all(|path| path.ends_with(".lock")) && !project.exists("outside"), "{left:?}");
}

#[test]
fn a_download_that_stalls_fails_after_pips_timeout() {
    let index = Index::start();
    let mut project = index.user();
    index.0.lock().unwrap().stalled = Some("nvidia_nvvm");
    project.env("PIP_TIMEOUT", "3");
    toolkit(&project, "install cuda").exits(1).says(&["cannot get nvidia_nvvm-13.1.1", "timeout"]);
    assert!(versions(&project).is_empty());
    project.env("PIP_TIMEOUT", "soon");
    toolkit(&project, "install cuda").exits(2).says(&["PIP_TIMEOUT", "number of seconds"]);
}

#[test]
fn a_killed_install_leaves_no_half_toolkit_and_two_at_once_take_turns() {
    let index = Index::start();
    let project = index.user();
    let start = |args: &[&str]| {
        project.command(OFFCC).args(["toolkit", "install"]).args(args).stderr(Stdio::piped()).spawn().unwrap()
    };
    let hold = |name| {
        let ((begin, begun), (release, released)) = (channel(), channel());
        index.0.lock().unwrap().held = Some((name, begin, released));
        (begun, release)
    };
    let (begun, release) = hold("nvidia_nvvm");
    let mut killed = start(&["cuda"]);
    begun.recv().unwrap();
    killed.kill().and_then(|()| killed.wait()).unwrap();
    drop(release);
    assert!(versions(&project).is_empty() && examined(&project, "cuda")["error"].is_string());

    let (begun, release) = hold("nvidia_nvvm");
    let mut first = start(&["cuda"]);
    begun.recv().unwrap();
    let mut second = start(&["cuda", "--with=cublas"]);
    let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().contains("waiting for another"));
    drop(release);
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    toolkit(&project, "list").ok().says(&["cuda@13.1.1", "cublas, cuda-cccl"]);

    // As a kill between the two renames of an extension leaves it.
    let store = project.path("my data/offcc/toolkits");
    project.write(store.join(".scratch/download.whl"), "");
    std::fs::rename(store.join("cuda-13.1.1"), store.join(".scratch/.replaced-cuda-13.1.1")).unwrap();
    toolkit(&project, "install cuda@13.1").ok().never_says("downloading");
    assert!(versions(&project) == ["13.1.1"]);
}
