//! A progress bar for long jobs, on a terminal only.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use spectile::files::Progress;

/// A shorter job shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);
const STEPS: u64 = 1000;

/// Runs `job`, and meanwhile shows how much it has read. The bar is gone when it returns.
pub fn watch<T>(progress: &Progress, doing: &str, job: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return job();
    }
    let (start, read_before) = (Instant::now(), progress.bytes_read());
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let goes_on = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if !goes_on(PATIENCE) {
                return;
            }
            let bar = ProgressBar::new(STEPS).with_elapsed(start.elapsed());
            while goes_on(REFRESH) {
                let read = progress.bytes_read() - read_before;
                let (template, message) = match progress.pass() {
                    Some((pass, share)) => {
                        bar.set_position((share * STEPS as f64) as u64);
                        (
                            "{msg} [{wide_bar}] {percent:>3}% {elapsed}",
                            if pass > 1 { format!("{doing}, pass {pass}") } else { doing.into() },
                        )
                    }
                    None if read > 0 => {
                        ("{spinner} {msg} {elapsed}", format!("{doing} {}", HumanBytes(read)))
                    }
                    None => ("{spinner} {msg} {elapsed}", doing.into()),
                };
                ProgressStyle::with_template(template)
                    .into_iter()
                    .for_each(|style| bar.set_style(style.progress_chars("=> ")));
                bar.set_message(message);
                bar.tick();
            }
            bar.finish_and_clear();
        });
        job()
    })
}
