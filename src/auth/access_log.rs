//! Who has read what, was refused, or has failed to log in, as JSON lines. Each node writes its own.
//!
//! A request only queues a line for a thread that writes them. What the queue or the rate limit has
//! no room for is counted, and the count is logged in its place.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::metrics::METRICS;
use crate::model::{Denied, Error};

/// Enough for an export, which reads faster than a disk may write.
const QUEUED_LINES_MAX: usize = 32 << 10;
const LINES_PER_WRITE: usize = 256;

/// Refusals and failed logins in one second, from one address and from all.
const PER_ADDRESS_MAX: u32 = 20;
const IN_ALL_MAX: u32 = 200;

const TEXT_CHARS_MAX: usize = 1024;
const DRAIN_TIME_MAX: Duration = Duration::from_secs(1);

pub enum LogTarget {
    Stdout,
    /// It and one older file hold at most that much together.
    File {
        path: PathBuf,
        bytes_max: u64,
    },
}

pub struct AccessLog {
    queue: mpsc::Sender<Vec<u8>>,
    shared: Arc<Counts>,
    window: Mutex<Window>,
}

#[derive(Default)]
struct Counts {
    /// Since the last line that said so.
    dropped: AtomicU64,
    unwritten: AtomicU64,
}

struct Window {
    began_at: Instant,
    in_all: u32,
    by_address: HashMap<IpAddr, u32>,
}

#[derive(Default, Serialize)]
struct Line<'a> {
    at: String,
    event: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<IpAddr>,
    #[serde(skip_serializing_if = "str::is_empty")]
    action: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    key: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    request: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    subject: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
}

impl Line<'_> {
    fn encode(self) -> Vec<u8> {
        let at = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let mut bytes = serde_json::to_vec(&Self { at, ..self }).expect("it is plain data");
        bytes.push(b'\n');
        bytes
    }
}

impl AccessLog {
    pub fn start(target: LogTarget) -> io::Result<Arc<Self>> {
        let ((queue, lines), shared) = (mpsc::channel(QUEUED_LINES_MAX), Arc::<Counts>::default());
        let counts = shared.clone();
        crate::runtime::detach("access-log", move || write(lines, &target, &counts))?;
        let window = Window { began_at: Instant::now(), in_all: 0, by_address: HashMap::new() };
        Ok(Arc::new(Self { queue, shared, window: window.into() }))
    }

    /// `action` says in what way.
    pub fn read(&self, address: IpAddr, user: Option<&str>, action: &str, key: &str) {
        let address = Some(address);
        self.push(Line { event: "read", user, address, action, key, ..Line::default() }.encode());
    }

    /// `request` must hold no query, which may have a credential.
    pub fn refused(&self, address: IpAddr, request: &str, why: &Denied) {
        let (user, action, key) = match why {
            // Whoever has checked the credentials has logged that.
            Denied::WrongPassword | Denied::NoRole(_) | Denied::Sso(_) => return,
            Denied::NotGranted { who, verb, what, .. } => (Some(&**who), *verb, &**what),
            Denied::NotAdmin { who } => (who.as_deref(), "", ""),
            _ => (None, "", ""),
        };
        if self.has_room_for(address) {
            let (request, reason) = (&format!("{request:.TEXT_CHARS_MAX$}"), &why.to_string());
            let line = Line { user, action, key, request, reason, ..Line::default() };
            self.push(Line { event: "refused", address: Some(address), ..line }.encode());
        }
    }

    /// A pipeline has had that token for an ID token, whose `subject` says which job it is.
    pub fn exchange(&self, address: IpAddr, token: &str, subject: &str) {
        let (user, subject) = (Some(token), &format!("{subject:.TEXT_CHARS_MAX$}"));
        let line =
            Line { event: "exchange", user, address: Some(address), subject, ..Line::default() };
        self.push(line.encode());
    }

    /// Also counts it. An outage or a malformed request is no failed login.
    pub fn failed_login(&self, address: IpAddr, user: Option<&str>, why: &Error) {
        if !matches!(why, Error::Denied(_) | Error::Throttled) {
            return;
        }
        METRICS.failed_logins.inc();
        if self.has_room_for(address) {
            let (address, reason) = (Some(address), &why.to_string());
            self.push(
                Line { event: "login-failed", user, address, reason, ..Line::default() }.encode(),
            );
        }
    }

    /// For a node that stops. It waits a moment for the queued lines to be written.
    pub async fn drain(&self) {
        let written = async {
            while self.shared.unwritten.load(Relaxed) > 0 {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(DRAIN_TIME_MAX, written).await.ok();
    }

    fn has_room_for(&self, address: IpAddr) -> bool {
        let mut window = self.window.lock();
        if window.began_at.elapsed() >= Duration::from_secs(1) {
            *window = Window { began_at: Instant::now(), in_all: 0, by_address: HashMap::new() };
        }
        let has_room = window.in_all < IN_ALL_MAX
            && window.by_address.get(&address).is_none_or(|&count| count < PER_ADDRESS_MAX);
        if has_room {
            window.in_all += 1;
            *window.by_address.entry(address).or_default() += 1;
        } else if self.shared.drop_lines(1) == 0 {
            // No line, but it wakes the writer, which reports the count.
            self.push(Vec::new());
        }
        has_room
    }

    fn push(&self, line: Vec<u8>) {
        self.shared.unwritten.fetch_add(1, Relaxed);
        if let Err(unsent) = self.queue.try_send(line) {
            self.shared.unwritten.fetch_sub(1, Relaxed);
            self.shared.drop_lines((!unsent.into_inner().is_empty()).into());
        }
    }
}

impl Counts {
    /// Returns how many were waiting to be reported before.
    fn drop_lines(&self, count: u64) -> u64 {
        METRICS.access_log_dropped.inc_by(count);
        self.dropped.fetch_add(count, Relaxed)
    }
}

fn write(mut queue: mpsc::Receiver<Vec<u8>>, target: &LogTarget, counts: &Counts) {
    let (mut lines, mut is_failing, mut reported_at) = (Vec::new(), false, Instant::now());
    let mut append = |lines: &[Vec<u8>]| {
        let result = target.append(lines);
        if let (Err(error), false) = (&result, std::mem::replace(&mut is_failing, result.is_err()))
        {
            tracing::warn!(%error, "cannot write the access log");
        }
        result.is_ok()
    };
    loop {
        // While a count is due, the queue is polled, so that the count is written within a second.
        if counts.dropped.load(Relaxed) > 0 && queue.is_empty() && !queue.is_closed() {
            thread::sleep(Duration::from_millis(20));
        } else if queue.blocking_recv_many(&mut lines, LINES_PER_WRITE) == 0 {
            return;
        } else {
            if !append(&lines) {
                counts.drop_lines(lines.iter().filter(|it| !it.is_empty()).count() as u64);
            }
            counts.unwritten.fetch_sub(std::mem::take(&mut lines).len() as u64, Relaxed);
        }
        let count = counts.dropped.load(Relaxed);
        if count > 0 && reported_at.elapsed() >= Duration::from_secs(1) {
            reported_at = Instant::now();
            if append(&[Line { event: "dropped", count: Some(count), ..Line::default() }.encode()])
            {
                counts.dropped.fetch_sub(count, Relaxed);
            }
        }
    }
}

impl LogTarget {
    /// The file is opened each time, so that something else may rotate it too.
    fn append(&self, mut lines: &[Vec<u8>]) -> io::Result<()> {
        let Self::File { path, bytes_max } = self else {
            return io::stdout().lock().write_all(&lines.concat());
        };
        while !lines.is_empty() {
            let mut file = File::options().append(true).create(true).open(path)?;
            // A pipe or a link, such as /dev/stdout, is not ours to rotate.
            if !path.symlink_metadata()?.is_file() {
                return file.write_all(&lines.concat());
            }
            let (before, mut added) = (file.metadata()?.len(), 0);
            let fits = |line: &&Vec<u8>| {
                let is_first = before + added == 0;
                added += line.len() as u64;
                is_first || before + added <= bytes_max / 2
            };
            let fitting;
            (fitting, lines) = lines.split_at(lines.iter().take_while(fits).count());
            file.write_all(&fitting.concat())?;
            if !lines.is_empty() {
                fs::rename(path, path.with_added_extension("1"))?;
            }
        }
        Ok(())
    }
}
