//! Runs programs that were built for another machine.

use std::path::Path;
use std::process::{Command, Stdio};

use super::{Project, Run, installed, shared, tool};

impl Project {
    /// Runs a Windows program of the project under Wine.
    #[track_caller]
    pub fn wine(&self, program: &str, args: &[&str]) -> Run {
        let mut run = Run::of(self.wine_command(program).args(args));
        run.stdout = run.stdout.replace("\r\n", "\n");
        run
    }

    pub fn wine_command(&self, program: impl AsRef<Path>) -> Command {
        let of_wine = |name: &str| {
            let mut command = self.command(tool("bwrap"));
            command.args(["--dev-bind", "/", "/", "--ro-bind"]).arg(installed("matrix/wine/usr")).arg("/usr");
            command.arg(format!("/usr/lib/x86_64-linux-gnu/wine/{name}"));
            command.env("WINEPREFIX", shared("wine-10")).env("WINEDEBUG", "-all").env("LC_ALL", "C.UTF-8");
            // Wine would otherwise offer to download .NET and a browser, and write menu entries.
            command.env("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=");
            // Debian's Wine crashes with it.
            command.env_remove("TMPDIR");
            command
        };
        // Wine's services would keep the pipes of the test that starts them. They end 30 s after the last program.
        static START: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _alone = START.lock();
        let quietly = |command: &mut Command| {
            command.current_dir("/").stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
        };
        std::fs::create_dir_all(shared("wine-10")).unwrap();
        // That fails if the server is running.
        if quietly(of_wine("wineserver").arg("-p30")) {
            assert!(quietly(of_wine("wine").args(["cmd", "/c", "exit"])), "Wine does not start");
        }
        let mut command = of_wine("wine");
        command.arg(program.as_ref());
        command
    }

    /// Runs an aarch64 Linux program of the project under qemu-user, with the cross compiler's libraries.
    #[track_caller]
    pub fn qemu(&self, program: &str) -> Run {
        self.run(tool("qemu-aarch64"), &["-L", "/usr/aarch64-linux-gnu", program])
    }
}
