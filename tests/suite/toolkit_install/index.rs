//! A package index on loopback, whose wheels wrap the real compiler.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use crate::fixtures::hide_gpus;
use crate::support::{Project, cuda_tool, text};

pub const PLATFORM: &str =
    if cfg!(target_arch = "x86_64") { "manylinux2014_x86_64" } else { "manylinux2014_aarch64" };
const PARTS: [(&str, &str); 7] = [
    ("nvcc", "cuda-nvcc"),
    ("nvvm", "nvvm"),
    ("crt", "cuda-crt"),
    ("cudart", "cuda-runtime"),
    ("cccl", "cuda-cccl"),
    ("cublas", "cublas"),
    ("cusolver", "cusolver"),
];

#[derive(Default)]
pub struct Served {
    pub files: BTreeMap<String, Vec<u8>>,
    /// Each request's head.
    pub requests: Vec<String>,
    /// A download of this project says that it has begun, and then waits.
    pub held: Option<(&'static str, Sender<()>, Receiver<()>)>,
    /// A download of this project stops half way, until the client hangs up.
    pub stalled: Option<&'static str>,
}

#[derive(Clone)]
pub struct Index(pub Arc<Mutex<Served>>, pub String);

pub fn wheel(requirements: &str, entries: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let metadata = format!("Metadata-Version: 2.4\n{requirements}\nRequires-Dist: part-of-the-description");
    for (name, contents) in
        [("x.dist-info/METADATA", &*metadata), ("x.dist-info/licenses/License.txt", "Terms")]
            .iter()
            .chain(entries)
    {
        let options =
            SimpleFileOptions::default().unix_permissions(if name.contains("/bin/") { 0o755 } else { 0o644 });
        match contents.strip_prefix("-> ") {
            Some(target) => zip.add_symlink(*name, target, options).unwrap(),
            None => {
                zip.start_file(*name, options).map(|()| zip.write_all(contents.as_bytes()).unwrap()).unwrap()
            }
        }
    }
    zip.finish().unwrap().into_inner()
}

impl Index {
    pub fn start() -> Self {
        Self::for_platform(PLATFORM, "win_amd64")
    }

    /// With CUDA 12.9.1, 13.0.2, 13.1.1, a release candidate, and 13.2.0, whose nvcc is withdrawn. The `other` platform's wheels are empty.
    pub fn for_platform(platform: &str, other: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let index = Self(Arc::default(), listener.local_addr().unwrap().to_string());
        for version in ["12.9.1", "13.0.2", "13.1.1", "13.2.0", "13.3.0rc1"] {
            let line = |(extra, name)| {
                format!(
                    "Requires-Dist: nvidia-{name}=={version}.*; (sys_platform == 'linux') and extra == '{extra}'\n"
                )
            };
            index.offer("cuda-toolkit", version, "any", wheel(&PARTS.map(line).concat(), &[]), "");
            for (extra, name) in PARTS {
                let ptxas = format!("#!/bin/sh\nexec '{}' \"$@\"\n", text(cuda_tool("ptxas")));
                let (requirements, entry) = match extra {
                    "nvcc" => ("", ("nvidia/cu13/bin/ptxas", &*ptxas)),
                    "nvvm" => ("", ("nvidia/cu13/nvvm/libdevice/libdevice.10.bc", "")),
                    "cudart" => ("", ("nvidia/cu13/include/cuda_runtime_api.h", version)),
                    "cublas" => ("", ("nvidia/cu13/lib/libcublas.so.13", "")),
                    "cusolver" => {
                        ("Requires-Dist: nvidia-cublas\n", ("nvidia/cu13/lib/libcusolver.so.12", ""))
                    }
                    _ => ("", ("nvidia/cu13/include/other.h", "")),
                };
                let yanked = if (extra, version) == ("nvcc", "13.2.0") { "data-yanked" } else { "" };
                index.offer(
                    &format!("nvidia-{name}"),
                    version,
                    platform,
                    wheel(requirements, &[entry]),
                    yanked,
                );
                index.offer(&format!("nvidia-{name}"), version, other, Vec::new(), "");
            }
        }
        let served = index.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| served.answer(stream)));
        index
    }

    pub fn offer(&self, project: &str, version: &str, platform: &str, data: Vec<u8>, attributes: &str) {
        let file = format!("{}-{version}-py3-none-{platform}.whl", project.replace('-', "_"));
        let hash = String::from_iter(Sha256::digest(&data).iter().map(|byte| format!("{byte:02x}")));
        let files = &mut self.0.lock().unwrap().files;
        let anchor = format!("<a href='../../files/{file}?a&amp;b#sha256={hash}' {attributes}>{file}</a>\n");
        files.entry(format!("/simple/{project}/")).or_default().extend(anchor.bytes());
        files.insert(format!("/files/{file}?a&b"), data);
    }

    fn answer(&self, mut stream: std::net::TcpStream) {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
        let path = head.split(' ').nth(1).unwrap_or_default().to_owned();
        let mut served = self.0.lock().unwrap();
        served.requests.push(head);
        if let Some((_, begun, released)) =
            served.held.take_if(|(name, ..)| path.starts_with(&format!("/files/{name}")))
        {
            begun.send(()).unwrap();
            let _ = released.recv();
        }
        let (status, body) =
            served.files.get(&path).map_or(("404 Not Found", &[][..]), |body| ("200 OK", body));
        let head =
            format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
        let stalls = served.stalled.is_some_and(|name| path.starts_with(&format!("/files/{name}")));
        let sent = if stalls { &body[..body.len() / 2] } else { body };
        let _ = stream.write_all(&[head.as_bytes(), sent].concat());
        if stalls {
            let _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    }

    /// A user with no GPU and no toolkit.
    pub fn user(&self) -> Project {
        let mut project = Project::new();
        let (data, home) = (project.path("my data"), project.path("home"));
        project
            .env("XDG_DATA_HOME", data)
            .env("HOME", home)
            .env("XDG_CONFIG_HOME", "")
            .env("NO_PROXY", "127.0.0.1");
        hide_gpus(
            project.env("PIP_INDEX_URL", format!("http://{}/simple", self.1)).env("PIP_CONFIG_FILE", ""),
        );
        project
    }
}
