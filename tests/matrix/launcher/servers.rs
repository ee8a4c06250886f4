//! Real servers on loopback, each on a port of its own and with a configuration of its own.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Project, installed, text, tool};

pub fn sccache() -> PathBuf {
    installed("matrix/sccache/bin/sccache")
}

/// A process that ends when this is dropped, with a directory for its files.
pub struct Server {
    child: Child,
    pub home: Project,
    pub port: u16,
}

impl Server {
    /// Returns once the command listens on the port that it is given.
    fn start(command: impl FnOnce(&mut Project, u16) -> Command) -> Self {
        let mut home = Project::new();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let log = File::create(home.path("log")).unwrap();
        let mut command = command(&mut home, port);
        command.env("SCCACHE_NO_DAEMON", "1").stdout(log.try_clone().unwrap()).stderr(log);
        let mut server = Self { child: command.spawn().unwrap(), home, port };
        server.wait_until("it listens", |_| TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut is_so: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(300);
        while !is_so(self) {
            let is_alive = self.child.try_wait().unwrap().is_none();
            assert!(
                is_alive && Instant::now() < deadline,
                "gave up before {what}:\n{}",
                self.home.read("log")
            );
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn redis() -> Self {
        Self::start(|home, port| {
            let mut command = home.command(tool("redis-server"));
            command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
            command
        })
    }

    fn of_cluster(role: &str, config: impl FnOnce(&Project) -> String) -> Self {
        Self::start(|home, port| {
            home.write("config", format!("public_addr = '127.0.0.1:{port}'\n{}", config(home)));
            let mut command = home.command(installed("matrix/sccache/bin/sccache-dist"));
            command.args([role, "--config", "config"]).env("SCCACHE_CONF", home.path("no client"));
            command
        })
    }

    pub fn scheduler() -> Self {
        Self::of_cluster("scheduler", |_| {
            "client_auth = { type = 'token', token = 'client' }\n\
             server_auth = { type = 'token', token = 'worker' }"
                .to_owned()
        })
    }

    /// sccache-dist runs a worker only as root.
    pub fn worker(scheduler: &Self) -> Self {
        Self::of_cluster("server", |home| {
            format!(
                "cache_dir = {:?}\nscheduler_url = 'http://127.0.0.1:{}'\n\
                 scheduler_auth = {{ type = 'token', token = 'worker' }}\n\
                 builder = {{ type = 'overlay', build_dir = {:?}, bwrap_path = {:?} }}",
                home.path("toolchains"),
                scheduler.port,
                home.path("work"),
                tool("bwrap"),
            )
        })
    }

    /// Whether a worker has a job.
    pub fn is_compiling(&self) -> bool {
        fs::read_dir(self.home.path("work/builds")).is_ok_and(|mut jobs| jobs.next().is_some())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// The sccache of one developer's machine, whose own cache starts empty.
pub struct Client(Server);

impl Client {
    pub fn start(redis: Option<&Server>, scheduler: Option<&Server>) -> Self {
        let mut server = Server::start(|home, port| {
            let mut config = match redis {
                Some(redis) => format!("[cache.redis]\nendpoint = 'redis://127.0.0.1:{}'\n", redis.port),
                None => format!("[cache.disk]\ndir = {:?}\nsize = 1000000000\n", home.path("cache")),
            };
            config += &format!("[dist]\ncache_dir = {:?}\n", home.path("toolchains"));
            config.extend(scheduler.map(|scheduler| {
                let auth = "auth = { type = 'token', token = 'client' }";
                format!("scheduler_url = 'http://127.0.0.1:{}'\n{auth}\n", scheduler.port)
            }));
            home.write("config", config);
            for (name, value) in variables(home, port) {
                home.env(name, value);
            }
            let mut command = home.command(sccache());
            command
                .env("SCCACHE_START_SERVER", "1")
                .env("SCCACHE_IDLE_TIMEOUT", "0")
                .env("SCCACHE_LOG", "warn");
            command
        });
        if scheduler.is_some() {
            server.wait_until("the scheduler has a worker", |server| {
                let status = server.home.run(sccache(), &["--dist-status"]).ok().json();
                status["SchedulerStatus"][1]["num_servers"] == 1
            });
        }
        Self(server)
    }

    /// Has the project's builds use this sccache, and no cache of offcc's.
    pub fn serve(&self, project: &mut Project) {
        project.env("OFFCC_LAUNCHER", sccache()).env("OFFCC_CACHE", "off");
        for (name, value) in variables(&self.0.home, self.0.port) {
            project.env(name, value);
        }
    }

    pub fn log(&self) -> String {
        self.0.home.read("log")
    }

    /// The statistics since the last call, once every result is stored.
    pub fn take_stats(&mut self) -> Stats {
        let read = |server: &Server| {
            let run = server.home.run(sccache(), &["--show-stats", "--stats-format=json"]).ok();
            Stats(run.json()["stats"].take())
        };
        self.0.wait_until("the results are stored", |server| {
            let stats = read(server);
            stats.number("cache_writes") + stats.number("cache_write_errors") >= stats.all("cache_misses")
        });
        let stats = read(&self.0);
        self.0.home.run(sccache(), &["--zero-stats"]).ok();
        stats
    }
}

fn variables(home: &Project, port: u16) -> [(&'static str, String); 3] {
    [
        ("SCCACHE_SERVER_PORT", port.to_string()),
        ("SCCACHE_CONF", text(home.path("config"))),
        ("SCCACHE_CACHED_CONF", text(home.path("cached config"))),
    ]
}

#[derive(Debug)]
pub struct Stats(Value);

impl Stats {
    pub fn number(&self, name: &str) -> u64 {
        self.0[name].as_u64().unwrap()
    }

    /// `cache_hits` or `cache_misses`, by sccache's names for the compilers.
    pub fn by_tool(&self, name: &str) -> Vec<(&str, u64)> {
        let counts = self.0[name]["adv_counts"].as_object().unwrap().iter();
        let mut counts: Vec<_> = counts.map(|(tool, count)| (&**tool, count.as_u64().unwrap())).collect();
        counts.sort();
        counts
    }

    pub fn all(&self, name: &str) -> u64 {
        self.by_tool(name).iter().map(|(_, count)| count).sum()
    }

    pub fn compiled_on(&self, worker: &Server) -> u64 {
        self.0["dist_compiles"][format!("127.0.0.1:{}", worker.port)].as_u64().unwrap_or(0)
    }
}
