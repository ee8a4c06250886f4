//! Small sources and stand-ins that several modules use.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::{Plan, Project, Run, cuda_root, text, tool};

pub const KERNEL: &str = "extern \"C\" __global__ void kernel(int* out) { *out = 1; }\n";
pub const MAIN: &str = "int main() { return 0; }\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Toolchain {
    Nvcc,
    ClangCuda,
    Hip,
    OpenMp,
}

impl Toolchain {
    pub const ALL: [Self; 4] = [Self::Nvcc, Self::ClangCuda, Self::Hip, Self::OpenMp];

    /// The manifest lines that choose it, with one architecture.
    pub fn settings(self) -> &'static str {
        match self {
            Self::Nvcc => "arch = 'sm_80'",
            Self::ClangCuda => "arch = 'sm_80'\ncompiler = 'clang'",
            Self::Hip => "arch = 'gfx90a'",
            Self::OpenMp => "arch = 'host'\nmodel = 'openmp'",
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Nvcc | Self::ClangCuda => "cu",
            Self::Hip => "hip",
            Self::OpenMp => "cpp",
        }
    }

    /// A source whose device code stores `value`, and whose C function `name` returns it.
    pub fn source(self, name: &str, value: &str) -> String {
        let kernel = format!("__global__ void {name}_kernel(int* out) {{ *out = {value}; }}\n");
        let (head, body) = match self {
            Self::Nvcc | Self::ClangCuda => (kernel, format!("return {value};")),
            Self::Hip => (format!("#include <hip/hip_runtime.h>\n{kernel}"), format!("return {value};")),
            Self::OpenMp => {
                let region = "#pragma omp target map(from : out)";
                (String::new(), format!("int out = 0;\n{region}\nout = {value};\nreturn out;"))
            }
        };
        format!("{head}extern \"C\" int {name}() {{\n{body}\n}}\n")
    }
}

/// A C `main` that prints what each of these functions returns.
pub fn printing(functions: &[&str]) -> String {
    let declarations: String = functions.iter().map(|name| format!("int {name}(void);\n")).collect();
    let calls: String = functions.iter().map(|name| format!("printf(\"%d\\n\", {name}());\n")).collect();
    format!("#include <stdio.h>\n{declarations}int main(void) {{\n{calls}}}\n")
}

/// The library `k` of one kernel in `k.cu`, with `settings` from line 3 of the manifest. It sees no GPU.
pub fn library(settings: &str) -> Project {
    let mut project = Project::with(&[("k.cu", KERNEL)]);
    project.manifest(format!("[lib.k]\nsources = ['k.cu']\n{settings}\n"));
    hide_gpus(&mut project);
    project
}

/// The same kernel as PTX for sm_80, which is the quickest real build.
pub fn ptx(settings: &str) -> Project {
    let project = library("");
    project.manifest(format!("[device.k]\nsources = ['k.cu']\narch = 'sm_80'\n{settings}\n"));
    project
}

pub fn hide_gpus(project: &mut Project) {
    project.script("fake/nvidia-smi", "echo 'No devices were found'; exit 6");
    project.first_on_path("fake");
}

/// Stands in for an NVIDIA GPU whose driver reads PTX up to CUDA `driver`.
pub fn plug_in(project: &mut Project, capability: &str, driver: &str) {
    let table = format!("echo '{capability}, Test GPU'");
    let banner = format!("echo '| NVIDIA-SMI 570.10   Driver Version: 570.10   CUDA Version: {driver}   |'");
    project.script("fake/nvidia-smi", &format!("case $1 in --query-gpu*) {table};; *) {banner};; esac"));
    project.first_on_path("fake");
}

/// Leaves only the host compiler and binutils on `PATH`.
pub fn keep_only_host_tools(project: &mut Project) {
    for name in ["cc", "c++", "ar", "objcopy"] {
        project.symlink(format!("few/{name}"), tool(name));
    }
    let dir = project.path("few");
    project.env("PATH", dir);
}

/// Keeps offcc from finding the wheels that the set-up script installs.
pub fn hide_wheels(project: &mut Project) {
    let empty = project.path("no-data");
    project.env("XDG_DATA_HOME", empty);
}

/// Fills the directory `to` with a link to each entry of `from`.
pub fn link_entries(project: &Project, from: &Path, to: &str) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        project.symlink(Path::new(to).join(entry.file_name()), entry.path());
    }
}

/// A toolkit at `root` made of links to the wheels, so that a test can replace one of its files.
pub fn linked_toolkit(project: &Project, root: &str) -> PathBuf {
    for dir in ["bin", "nvvm/bin", "nvvm/libdevice", "include", "lib"] {
        link_entries(project, &cuda_root().join(dir), &format!("{root}/{dir}"));
    }
    project.path(root)
}

/// Replaces a tool of a [`linked_toolkit`] by a script in which `$real` is the true one.
pub fn wrap_tool(project: &Project, root: &str, tool: &str, body: &str) {
    project.script(format!("{root}/{tool}"), &format!("real='{}'\n{body}", text(cuda_root().join(tool))));
}

/// The architectures that get machine code, and those that get PTX, in an nvcc plan's fatbinaries.
pub fn packaged(plan: &Plan) -> (String, String) {
    let images = |kind: &str| {
        let words = plan.using("fatbinary").into_iter().flat_map(|job| &job.command);
        let archs =
            words.filter_map(|word| word.split_once(&format!("kind={kind},sm="))?.1.split(',').next());
        let archs: BTreeSet<(usize, &str)> =
            archs.map(|arch| (arch.trim_end_matches(['a', 'f']).len(), arch)).collect();
        archs.into_iter().map(|(_, arch)| arch).collect::<Vec<_>>().join(" ")
    };
    (images("elf"), images("ptx"))
}

/// The architectures that the jobs of a plan are about, sorted as text.
pub fn archs(plan: &Plan) -> Vec<&str> {
    plan.jobs.iter().filter_map(|job| job.arch.as_deref()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// One toolchain of `offcc doctor --json`.
#[track_caller]
pub fn examined(project: &Project, name: &str) -> serde_json::Value {
    let report = project.offcc(&["doctor", "--json"]).ok().json();
    report["toolchains"]
        .as_array()
        .unwrap()
        .iter()
        .find(|toolchain| toolchain["name"] == name)
        .unwrap()
        .clone()
}

#[track_caller]
pub fn assert_idle(run: Run) {
    assert!(run.jobs().is_empty(), "expected no job from {run}");
    run.says(&["up to date"]);
}

/// Shell lines that add to the file `log` how many of their kind are running. Until it has a line they wait
/// for `together` of them, so that the speed of the machine does not decide which overlap.
pub fn counting(log: &str, together: u32) -> String {
    // The first sleep lets one too many show. The limit only ends a test that would hang.
    format!(
        "mkdir -p running/$$; sleep 0.2\nfor _ in $(seq 2000); do\n  now=$(ls running | wc -l)\n  \
         if [ $now -ge {together} ] || [ -s {log} ]; then break; fi\n  sleep 0.05\ndone\n\
         echo $now >>{log}; rmdir running/$$"
    )
}

/// By the log `counts`.
pub fn most_at_once(project: &Project) -> u32 {
    project.read("counts").lines().map(|count| count.parse().unwrap()).max().unwrap()
}

pub fn holds(bytes: &[u8], part: impl AsRef<[u8]>) -> bool {
    bytes.windows(part.as_ref().len()).any(|window| window == part.as_ref())
}

/// Every file under `dir`, with its size and time.
pub fn snapshot(dir: &Path) -> Vec<(PathBuf, u64, std::time::SystemTime)> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().map(Result::unwrap);
    let stamp = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().unwrap();
        (entry.into_path(), metadata.len(), metadata.modified().unwrap())
    };
    entries.map(stamp).collect()
}
