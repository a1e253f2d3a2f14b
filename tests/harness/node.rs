use std::env::consts::ARCH;
use std::fs::{self, File};
use std::net::TcpStream;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use rocksdb::{DB, Options};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tempfile::TempDir;

use super::{Client, SECRET, in_time, until};

/// One server: its ports, its directory and, while it runs, its process.
pub struct Node {
    client: Client,
    pub port: u16,
    pub flags: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Shell commands that set limits for the process.
    pub prelude: &'static str,
    /// A command that the server is run through.
    pub wrapper: Vec<String>,
    pub dir: TempDir,
    process: Option<Child>,
    _reservation: File,
}

impl Node {
    /// A node that has not been started.
    pub fn new(flags: &[&str]) -> Self {
        Self::on("127.0.0.1", flags)
    }

    /// `host` is where clients look for it. The flags must bind it there.
    pub fn on(host: &str, flags: &[&str]) -> Self {
        let (port, _reservation) = reserve_port();
        Self {
            client: Client::new(format!("{host}:{port}")),
            port,
            flags: flags.iter().map(|flag| flag.to_string()).collect(),
            variables: Vec::new(),
            prelude: "",
            wrapper: Vec::new(),
            dir: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            process: None,
            _reservation,
        }
    }

    /// A cluster of one that is ready.
    pub async fn alone(flags: &[&str]) -> Self {
        let mut node = Self::new(flags);
        node.start();
        node.wait_until_ready().await;
        node
    }

    /// Makes this node join the cluster of `other` when it starts.
    pub fn joining(mut self, other: &Client) -> Self {
        self.set("QUORATE_JOIN", &other.address);
        self.set("QUORATE_CLUSTER_SECRET", SECRET);
        self
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.variables.retain(|(name, _)| name != variable);
        self.variables.push((variable.into(), value.into()));
    }

    /// From the next start, its clock is as `faketime` spells it: `+1h` or `+0 x1.5`.
    pub fn set_clock(&mut self, clock: &str) {
        // Not by asking the `faketime` command, which fails if a killed process had its id before.
        let library = [&format!("lib/{ARCH}-linux-gnu"), "lib64", "lib"]
            .map(|folder| format!("/usr/{folder}/faketime/libfaketimeMT.so.1"))
            .into_iter()
            .find(|path| fs::exists(path).unwrap());
        self.set("LD_PRELOAD", &library.expect("scripts/test installs faketime"));
        self.set("FAKETIME", clock);
        // A clock that is set wrongly still ticks at the right rate.
        self.set("FAKETIME_DONT_FAKE_MONOTONIC", if clock.contains('x') { "0" } else { "1" });
    }

    /// Starts with the port and data directory as variables, so that flags can override them.
    pub fn start(&mut self) {
        assert!(self.process.is_none(), "already running");
        let append = |name| {
            File::options().create(true).append(true).open(self.dir.path().join(name)).unwrap()
        };
        let process = Command::new("/bin/sh")
            .args(["-c", &format!("{}\nexec \"$0\" \"$@\"", self.prelude)])
            .args(&self.wrapper)
            .arg(env!("CARGO_BIN_EXE_quorate"))
            .arg("serve")
            .args(&self.flags)
            .env_clear()
            .env("QUORATE_PORT", self.port.to_string())
            .env("QUORATE_DATA_DIR", self.data_dir())
            .envs(self.variables.iter().cloned())
            .current_dir(self.dir.path())
            .stdin(Stdio::null())
            .stdout(append("output"))
            .stderr(append("log"))
            .spawn();
        self.process = Some(process.unwrap());
    }

    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// Whether it was started, and has ended by itself.
    pub fn has_exited(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| process.try_wait().unwrap().is_some())
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn signal(&self, signal: Signal) {
        let pid = Pid::from_child(self.process.as_ref().unwrap());
        kill_process(pid, signal).unwrap();
        // Its threads go on answering until the one that got the signal has had its turn.
        if signal == Signal::STOP {
            let halted = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), halted)).unwrap();
        }
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        assert!(!self.has_exited(), "{} had already exited", self.address);
        let mut process = self.process.take().unwrap();
        process.kill().unwrap();
        process.wait().unwrap();
        clear_up_after(&process);
        // Pooled connections to the dead process would fail requests to its successor.
        self.client = Client::new(self.address.clone());
    }

    /// SIGTERM, which must end in a clean exit.
    pub async fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.exit().await.success());
    }

    pub async fn exit(&mut self) -> ExitStatus {
        let process = self.process.as_mut().unwrap();
        let exited = async {
            loop {
                match process.try_wait().unwrap() {
                    Some(status) => return status,
                    None => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
                }
            }
        };
        let status = in_time("the process exits", exited).await;
        clear_up_after(&self.process.take().unwrap());
        self.client = Client::new(self.address.clone());
        status
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir.path().join("data")
    }

    /// Empties the data directory, which may be a mount point.
    pub fn wipe(&self) {
        for path in fs::read_dir(self.data_dir()).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        }
        // Or a power loss would bring it all back.
        File::open(self.data_dir()).unwrap().sync_all().unwrap();
    }

    /// For changing the database of a stopped node behind its back. Also names its families.
    pub fn open_database(&self) -> (DB, Vec<String>) {
        let (path, options) = (self.data_dir().join("db"), Options::default());
        let families = DB::list_cf(&options, &path).unwrap();
        (DB::open_cf(&options, &path, &families).unwrap(), families)
    }

    /// Of all its runs so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap_or_default()
    }

    /// Likewise, what it has written to standard output.
    pub fn output(&self) -> String {
        fs::read_to_string(self.dir.path().join("output")).unwrap_or_default()
    }

    pub async fn wait_for_log(&self, text: &str) {
        until(&format!("the log says {text:?}"), || async { self.log().contains(text) }).await;
    }
}

impl Deref for Node {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().ok();
            process.wait().ok();
            clear_up_after(&process);
        }
        if std::thread::panicking() {
            self.dir.disable_cleanup(true);
            let log = self.log();
            let lines: Vec<_> = log.lines().filter(|line| !line.contains(" DEBUG ")).collect();
            let last = lines[lines.len().saturating_sub(25)..].join("\n");
            println!("--- {} in {}\n{last}", self.address, self.dir.path().display());
        }
    }
}

/// Removes what libfaketime leaves behind. The semaphore goes last, since it guards the other.
fn clear_up_after(process: &Child) {
    for name in ["faketime_shm", "sem.faketime_sem"] {
        fs::remove_file(format!("/dev/shm/{name}_{}", process.id())).ok();
    }
}

/// Port 0 will not do: a node needs two more ports at fixed distances, and all again after a
/// restart. These lie below the range that the kernel hands out, and a file lock keeps other
/// tests off them. Each is taken in turn, since a cluster keeps calling a member that has gone.
fn reserve_port() -> (u16, File) {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let locks =
        std::env::temp_dir().join(format!("quorate-ports-{}", rustix::process::getuid().as_raw()));
    fs::create_dir_all(&locks).unwrap();
    let reserve = |port: u16| {
        let lock = File::create(locks.join(port.to_string())).unwrap();
        lock.try_lock().ok()?;
        // By connecting, since a listening socket would live on in any child being spawned.
        let is_free = |port| TcpStream::connect(("127.0.0.1", port)).is_err();
        [port - 1000, port, port + 1000].into_iter().all(is_free).then_some((port, lock))
    };
    (0..1000)
        .find_map(|_| reserve(21_000 + TRIED.fetch_add(1, Relaxed) % 1000))
        .expect("a free port")
}
