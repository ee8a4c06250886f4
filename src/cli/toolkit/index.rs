//! A package index, as Python's "Simple repository API" describes it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use html5gum::{Token, Tokenizer};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sha2::{Digest, Sha256};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Body, ResponseExt};

use super::pip_config;
use crate::disk;
use crate::error::{Error, Result};
use crate::probe::Machine;
use crate::text::{printable, size};

const USUAL: &str = "https://pypi.org/simple";
/// Far more than pip's, as a caching index may fetch a whole wheel before it answers, and nothing is tried again.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Index {
    /// Without a password, so it can be shown.
    url: String,
    /// `NAME:PASSWORD@`, which goes only to the index's own server.
    credentials: String,
    chosen_by: String,
    agent: Agent,
    pages: RefCell<HashMap<String, Vec<Link>>>,
}

/// A file that the index offers.
#[derive(Clone)]
pub struct Link {
    pub file: String,
    url: String,
    sha256: Option<String>,
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", printable(&self.url), self.chosen_by)
    }
}

/// The scheme with its `://`, the credentials with their `@`, the server and the path.
fn parts(url: &str) -> Option<[&str; 4]> {
    let (scheme, rest) = url.split_at(url.find("://")? + 3);
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (credentials, server) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    Some([scheme, credentials, server, path])
}

fn tls(machine: &Machine) -> Result<TlsConfig> {
    let roots = match pip_config::setting(machine, "cert")? {
        None => RootCerts::PlatformVerifier,
        Some((path, _)) => {
            let pem = disk::read(Path::new(&path))?;
            let certificate = |item| if let Ok(PemItem::Certificate(one)) = item { Some(one) } else { None };
            parse_pem(&pem).filter_map(certificate).into()
        }
    };
    let config = TlsConfig::builder().root_certs(roots);
    #[cfg(windows)]
    let config = config.provider(ureq::tls::TlsProvider::NativeTls);
    // ring has no post-quantum key exchange, but its successor is a far larger C library to compile.
    #[cfg(not(windows))]
    #[allow(deprecated)]
    let config = config.unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    Ok(config.build())
}

/// How long the index may stay silent.
fn patience(machine: &Machine) -> Result<Duration> {
    let set = pip_config::setting(machine, "timeout")?.or(pip_config::setting(machine, "default-timeout")?);
    let Some((text, place)) = set else { return Ok(PATIENCE) };
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        Error::input(format!("the timeout in {place} is `{}`", printable(&text)))
            .help("give a positive number of seconds, such as 60")
    })
}

impl Index {
    /// pip's, or else uv's.
    pub fn configured(machine: &Machine) -> Result<Self> {
        let of_uv = |name: &str| Some((machine.var(name)?, name.to_owned()));
        let chosen = pip_config::setting(machine, "index-url")?;
        let chosen = chosen.or_else(|| of_uv("UV_DEFAULT_INDEX")).or_else(|| of_uv("UV_INDEX_URL"));
        let (url, chosen_by) = chosen.unwrap_or((USUAL.to_owned(), "the default index".to_owned()));
        let parts = parts(url.trim()).filter(|[scheme, ..]| ["http://", "https://"].contains(scheme));
        let [scheme, credentials, server, path] = parts.ok_or_else(|| {
            Error::input(format!("the package index in {chosen_by} is not an http or https address"))
                .help("set PIP_INDEX_URL to one that is")
        })?;
        let patience = Some(patience(machine)?);
        let config = Agent::config_builder()
            .tls_config(tls(machine)?)
            .https_only(scheme == "https://")
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(patience)
            .timeout_per_read(patience)
            .user_agent(concat!("offcc/", env!("CARGO_PKG_VERSION")));
        let url = [scheme, server, path.trim_end_matches('/')].concat();
        let (agent, pages) = (config.build().into(), RefCell::default());
        Ok(Self { url, credentials: credentials.to_owned(), chosen_by, agent, pages })
    }

    fn failed(&self, what: &str, cause: impl fmt::Display) -> Error {
        Error::toolchain(format!("cannot get {what} from {self}: {cause}"))
            .help("check the connection and try again, or name another index in PIP_INDEX_URL")
    }

    fn get(&self, url: &str) -> std::result::Result<Response<Body>, ureq::Error> {
        let origin = |url| parts(url).map(|[scheme, _, server, _]| [scheme, server].concat());
        let mut request = self.agent.get(url).header("Accept", "text/html, */*;q=0.1");
        if let Some(credentials) =
            self.credentials.strip_suffix('@').filter(|_| origin(url) == origin(&self.url))
        {
            use base64::Engine;
            let mut plain = Vec::from_iter(percent_encoding::percent_decode_str(credentials));
            plain.extend((!credentials.contains(':')).then_some(b':'));
            request = request
                .header("Authorization", format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(plain)));
        }
        request.call()
    }

    /// The files of a project, without those that were withdrawn.
    pub fn links(&self, project: &str) -> Result<Vec<Link>> {
        if let Some(links) = self.pages.borrow().get(project) {
            return Ok(links.clone());
        }
        let mut response =
            self.get(&format!("{}/{project}/", self.url)).map_err(|cause| self.failed(project, cause))?;
        let page = response.body_mut().read_to_vec().map_err(|cause| self.failed(project, cause))?;
        let anchors = Tokenizer::new(&page[..]).flatten().filter_map(|token| match token {
            Token::StartTag(tag)
                if *tag.name == b"a" && !tag.attributes.contains_key(&b"data-yanked"[..]) =>
            {
                link(response.get_uri(), &String::from_utf8_lossy(tag.attributes.get(&b"href"[..])?))
            }
            _ => None,
        });
        Ok(self.pages.borrow_mut().entry(project.to_owned()).or_insert(anchors.collect()).clone())
    }

    /// Gives the file in `dir`, once its checksum is the one that the index states.
    pub fn download(&self, link: &Link, dir: &Path) -> Result<PathBuf> {
        let name = printable(&link.file);
        let expected = link.sha256.as_ref().ok_or_else(|| {
            Error::toolchain(format!("{self} states no SHA-256 checksum for {name}"))
                .help("name an index that does in PIP_INDEX_URL")
        })?;
        let body = self.get(&link.url).map_err(|cause| self.failed(&name, cause))?.into_body();
        let bar = progress(&name, body.content_length());
        // The index chooses the name, so it is not used as one.
        let path = dir.join("download.whl");
        let mut file = std::fs::File::create(&path).map_err(Error::io("write", &path))?;
        let (mut reader, mut hasher, mut buffer) =
            (bar.wrap_read(body.into_reader()), Sha256::new(), vec![0; 1 << 16]);
        while let length @ 1.. = reader.read(&mut buffer).map_err(|cause| self.failed(&name, cause))? {
            hasher.update(&buffer[..length]);
            file.write_all(&buffer[..length]).map_err(Error::io("write", &path))?;
        }
        let found = String::from_iter(hasher.finalize().iter().map(|byte| format!("{byte:02x}")));
        match found.eq_ignore_ascii_case(expected) {
            true => Ok(path),
            false => {
                Err(self
                    .failed(&name, format!("its SHA-256 checksum is {found}, not {}", printable(expected))))
            }
        }
    }
}

fn link(page: &Uri, href: &str) -> Option<Link> {
    let (address, fragment) = href.split_once('#').unwrap_or((href, ""));
    let page = fluent_uri::Uri::parse(page.to_string()).ok()?;
    let url = fluent_uri::UriRef::parse(address).ok()?.resolve_against(&page).ok()?;
    let file = percent_encoding::percent_decode_str(url.path().as_str().rsplit('/').next()?)
        .decode_utf8_lossy()
        .into_owned();
    Some(Link { file, url: url.into_string(), sha256: fragment.strip_prefix("sha256=").map(String::from) })
}

fn progress(name: &str, length: Option<u64>) -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        super::say(&format!(
            "downloading {name}{}",
            length.map(|bytes| format!(", {}", size(bytes))).unwrap_or_default()
        ));
    }
    let style = ProgressStyle::with_template("[{bar:25}] {bytes}/{total_bytes} {wide_msg}")
        .expect("the template is valid");
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style.progress_chars("=> "))
        .with_message(name.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
