//! The files of a new project.

use serde_json::Value;

use super::cargo::Setup;
use super::existing::Existing;
use crate::cli::schema;
use crate::export::ownership::{Syntax, signed};
use crate::project::{Model, manifest};
use crate::text::fill;

// No template is hidden or named Cargo.toml, since `cargo package` would leave it out.
macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../../templates/init/", $name))
    };
}

const SCHEMA_FILE: &str = "offcc.schema.json";

pub struct NewFile {
    pub path: String,
    pub text: String,
    /// Set if the project can do with a file that is there already: what to tell the user then.
    pub if_present: Option<&'static str>,
}

impl NewFile {
    fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), if_present: None }
    }

    fn unless_present(self, advice: &'static str) -> Self {
        Self { if_present: Some(advice), ..self }
    }
}

/// All that differs between the models.
struct Variant {
    source: &'static str,
    code: String,
    device: &'static str,
    archs: &'static str,
    /// Lines for the manifest, and the same for `build.rs`.
    setting: &'static str,
    call: &'static str,
}

impl Variant {
    fn of(model: Model) -> Self {
        let kernel = |api, header| fill(template!("saxpy.cu.in"), &[("API", api), ("HEADER", header)]);
        match model {
            Model::Cuda => Self {
                source: "saxpy.cu",
                code: kernel("cuda", "cuda_runtime.h"),
                device: "NVIDIA GPU",
                archs: r#""sm_80", "sm_90""#,
                setting: "",
                call: "",
            },
            Model::Hip => Self {
                source: "saxpy.hip",
                code: kernel("hip", "hip/hip_runtime.h"),
                device: "AMD GPU",
                archs: r#""gfx90a", "gfx1030""#,
                setting: "runtime = \"lazy\" # the program starts even where there is no ROCm\n",
                call: "    build.runtime(\"lazy\"); // the program starts even where there is no ROCm\n",
            },
            Model::OpenMp => Self {
                source: "saxpy.c",
                code: template!("saxpy.c").to_owned(),
                device: "OpenMP device",
                archs: r#""host", "sm_80", "gfx90a""#,
                setting: "model = \"openmp\"\n",
                call: "    build.model(offcc::Model::OpenMp);\n",
            },
        }
    }

    fn fill(&self, template: &str, others: &[(&str, &str)]) -> String {
        let own = [("SOURCE", self.source), ("DEVICE", self.device), ("ARCHS", self.archs)];
        fill(template, &[&own, others].concat())
    }
}

pub fn for_offcc(model: Model, name: &str) -> Vec<NewFile> {
    let variant = Variant::of(model);
    let values = [("NAME", name), ("SCHEMA", SCHEMA_FILE), ("SETTING", variant.setting)];
    let own = [
        NewFile::new(manifest::FILE_NAME, variant.fill(template!("manifest.toml.in"), &values)),
        NewFile::new("src/main.c", variant.fill(template!("main.c.in"), &[])),
        NewFile::new(format!("src/{}", variant.source), variant.code),
        NewFile::new("src/saxpy.h", template!("saxpy.h")),
    ];
    own.into_iter().chain(beside_manifest()).collect()
}

/// A manifest for sources that are there already. `model` is given where their extensions do not tell it.
pub fn for_existing(existing: &Existing, model: Option<Model>, name: &str) -> Vec<NewFile> {
    let mut settings = model.map(|model| format!("model = \"{model}\"\n")).unwrap_or_default();
    if existing.has_include_dir {
        settings.push_str("include = [\"include\"]\n");
    }
    let tables = existing.artifacts(name).into_iter().map(|(header, sources)| {
        // JSON's strings are TOML's too.
        let lines: Vec<_> = sources.into_iter().map(|path| format!("    {},", Value::from(path))).collect();
        fill(template!("artifact.toml.in"), &[("HEADER", &header), ("SOURCES", &lines.join("\n"))])
    });
    let tables: String = tables.collect();
    let values = [("SCHEMA", SCHEMA_FILE), ("SETTINGS", &settings), ("ARTIFACTS", tables.trim_end())];
    let manifest = NewFile::new(manifest::FILE_NAME, fill(template!("existing.toml.in"), &values));
    [manifest].into_iter().chain(beside_manifest()).collect()
}

fn beside_manifest() -> [NewFile; 2] {
    [
        NewFile::new(SCHEMA_FILE, signed(&schema::text(), Syntax::Json))
            .unless_present("`offcc export schema` gives this version's"),
        NewFile::new(".gitignore", "/build/\n").unless_present("builds go into /build/"),
    ]
}

pub fn for_cargo(model: Model, name: &str, setup: &Setup) -> Vec<NewFile> {
    let variant = Variant::of(model);
    let workspace = if setup.stands_alone { "\n[workspace]\n" } else { "" };
    let values = [("NAME", name), ("WORKSPACE", workspace), ("OFFCC", &setup.offcc)];
    vec![
        NewFile::new("Cargo.toml", fill(template!("crate.toml.in"), &values)),
        NewFile::new("build.rs", variant.fill(template!("build.rs.in"), &[("SETTING", variant.call)])),
        NewFile::new("src/main.rs", variant.fill(template!("main.rs.in"), &[])),
        NewFile::new(format!("offload/{}", variant.source), variant.code),
        NewFile::new("offload/saxpy.h", template!("saxpy.h")),
        NewFile::new(".gitignore", "/target/\n").unless_present("builds go into /target/"),
    ]
}
