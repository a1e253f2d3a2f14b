//! All that happens in a run, as text: the faults, the nodes' logs and the clients' HTTP requests.
//! It goes to standard output.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::Millis;

thread_local! {
    static TEXT: RefCell<Vec<u8>> = RefCell::default();
    /// The time and the name that the next lines begin with.
    pub static SPEAKER: Cell<(Millis, &'static str)> = const { Cell::new((0, "")) };
}

macro_rules! note {
    ($($words:tt)*) => {
        $crate::history::add(format!("{}\n", format_args!($($words)*)).as_bytes())
    };
}
pub(crate) use note;

pub fn add(line: &[u8]) {
    let (now, name) = SPEAKER.get();
    TEXT.with_borrow_mut(|text| {
        let start = text.len();
        write!(text, "{:3}.{:03} {name} ", now / 1000, now % 1000).unwrap();
        text.extend(line);
        // At once, so that a run that hangs has shown how far it got.
        if io::stdout().write_all(&text[start..]).is_err() {
            crate::machine::exit(1);
        }
    });
}

pub fn length() -> usize {
    TEXT.with_borrow(Vec::len)
}

/// Whether `words` have been written since the history had the length `since`.
pub fn has(words: &str, since: usize) -> bool {
    TEXT.with_borrow(|text| memchr::memmem::find(&text[since..], words.as_bytes()).is_some())
}

/// From now on, the nodes log to the history.
pub fn capture_logs(with_raft: bool) {
    let raft = if with_raft { Level::DEBUG } else { Level::ERROR };
    let targets = Targets::new().with_target("quorate", Level::DEBUG).with_target("openraft", raft);
    let lines = tracing_subscriber::fmt::layer().without_time().with_target(false).with_ansi(false);
    tracing_subscriber::registry().with(lines.with_writer(|| Line)).with(targets).init();
}

struct Line;

impl Write for Line {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        add(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
