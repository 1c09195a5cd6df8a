//! Host plans on signals that are read in pieces.

use std::sync::atomic::{AtomicUsize, Ordering};

use spectile::files::Progress;
use spectile::{Bins, Config, Cpu, Error, Loader, SampleSource, SourceError};

use crate::made::{bytes_of, file, tones};

/// Fails at a given sample.
struct Card<'a>(&'a [f32], usize);

impl SampleSource for Card<'_> {
    type Sample = f32;
    type Error = usize;

    fn samples(&self) -> usize {
        self.0.len()
    }

    fn read(&mut self, start: usize, out: &mut [f32]) -> Result<(), usize> {
        out.copy_from_slice(&self.0[start..][..out.len()]);
        if (start..start + out.len()).contains(&self.1) { Err(self.1) } else { Ok(()) }
    }
}

#[test]
fn a_source_gives_the_bins_of_a_slice_or_its_own_error() {
    for (len, cap) in [(1000, usize::MAX), (1 << 20, usize::MAX), (1 << 20, 300 << 10)] {
        let samples = tones(len);
        let mut plan = Cpu::new().max_memory(cap).plan_source::<f32, _>(len, Bins::top(5)).unwrap();
        let expected = plan.run(&samples).unwrap().to_vec();
        assert_eq!(plan.run_source(&mut Card(&samples, 700)).unwrap_err(), SourceError::Read(700));
        assert_eq!(plan.run_source(&mut Card(&samples, usize::MAX)).unwrap().list, expected);
        let short = Error::WrongLength { planned: len, given: 9 };
        assert_eq!(plan.run_source(&mut Card(&samples[..9], 0)).unwrap_err(), SourceError::Job(short));

        let reads = AtomicUsize::new(0);
        let read = |start, out: &mut [f32]| {
            reads.fetch_add(1, Ordering::Relaxed);
            Card(&samples, usize::MAX).read(start, out)
        };
        assert_eq!(plan.run_with(read).unwrap().list, expected);
        assert!(cap != usize::MAX || reads.into_inner() <= len / 256, "reads are long");
    }
}

#[test]
fn a_search_far_over_its_cap_reads_its_file_a_few_times_only() {
    let (path, progress) = (file("shelved.f32", bytes_of(&tones(1 << 20))), Progress::new());
    // Asking for more tones than there are opens every bucket.
    let found = Config::new()
        .peaks(&Loader::new().max_memory(400 << 10).progress(&progress).open(path).unwrap(), 10)
        .unwrap();
    assert!(found.len() == 3 && found.report.passes > 10, "{found:?}");
    assert!(
        progress.bytes_read() < 4 * (4 << 20),
        "{} bytes; is the temporary folder in memory?",
        progress.bytes_read()
    );
}
