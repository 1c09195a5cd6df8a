//! Follows a column of times in constant memory, and says whether they are even, and at what rate.

/// Times kept to measure the distance from an even grid. Half are dropped whenever there are this many.
const MOST_MARKS: usize = 256;
/// A step seen this often is part of a pattern, and no accident.
const HABIT: u64 = 8;

/// While a stream goes on, rounded times get this many rows for each step of their pattern to come round again.
const PATIENCE: u64 = 2048;

/// A step between two rows, and the line of the later one.
#[derive(Clone, Copy, Debug)]
struct Step {
    size: f64,
    line: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Clock {
    first: f64,
    last: f64,
    pub count: u64,
    /// Σt and Σi·t, with t from the first.
    sums: [f64; 2],
    shortest: Step,
    shortest_rise: f64,
    longest: Step,
    /// How many steps were nothing, about the longest, and about the usual one.
    still_steps: u64,
    long_steps: u64,
    usual_steps: u64,
    usual: f64,
    /// The times and lines of every `spacing`th row.
    marks: Vec<(f64, u64)>,
    spacing: u64,
}

/// Times that are even.
pub(super) struct Pace {
    pub rate: f64,
    /// Whether they are too coarse to show a single dropped row.
    pub is_coarse: bool,
}

/// Times that are not.
pub(super) struct Uneven {
    pub line: u64,
    pub cause: String,
}

impl Clock {
    /// `usual` is the step that the first rows take.
    pub fn new(usual: f64) -> Self {
        let (shortest, longest) = (Step { size: f64::INFINITY, line: 0 }, Step { size: 0.0, line: 0 });
        Self {
            first: 0.0,
            last: 0.0,
            count: 0,
            sums: [0.0; 2],
            shortest,
            shortest_rise: f64::INFINITY,
            longest,
            still_steps: 0,
            long_steps: 0,
            usual_steps: 0,
            usual,
            marks: Vec::new(),
            spacing: 1,
        }
    }

    #[inline]
    pub fn tick(&mut self, time: f64, line: u64) {
        if self.count == 0 {
            self.first = time;
        }
        let time = time - self.first;
        if self.count > 0 {
            let size = time - self.last;
            if size < self.shortest.size {
                self.shortest = Step { size, line };
            }
            if size > 0.0 && size < self.shortest_rise {
                self.shortest_rise = size;
            }
            if size > self.longest.size {
                self.long_steps *= u64::from(size < 1.1 * self.longest.size);
                self.longest = Step { size, line };
            }
            self.still_steps += u64::from(size == 0.0);
            self.long_steps += u64::from(size > 0.9 * self.longest.size);
            self.usual_steps += u64::from((size - self.usual).abs() < 0.25 * self.usual);
        }
        if self.count & (self.spacing - 1) == 0 {
            self.mark(time, line);
        }
        self.sums = [self.sums[0] + time, self.sums[1] + self.count as f64 * time];
        (self.last, self.count) = (time, self.count + 1);
    }

    #[cold]
    fn mark(&mut self, time: f64, line: u64) {
        if self.marks.len() == MOST_MARKS {
            self.marks = self.marks.iter().copied().step_by(2).collect();
            self.spacing *= 2;
        }
        self.marks.push((time, line));
    }

    pub fn longest_line(&self) -> u64 {
        self.longest.line
    }

    /// Whether it rises in equal steps, but for a few faults.
    pub fn is_mostly_even(&self) -> bool {
        self.count >= 3 && (10 * self.usual_steps >= 8 * (self.count - 1) || self.pace(true).is_ok())
    }

    /// Why times that rise at every one of many rows are uneven, if they are such.
    pub fn steady_rise_fault(&self) -> Option<Uneven> {
        (self.count >= 32 && self.shortest.size > 0.0).then(|| self.pace(true).err())?
    }

    /// The step of the straight line that fits best, and how far the times stray from that line.
    fn fit(&self) -> (f64, Step) {
        let (n, middle) = (self.count as f64, (self.count as f64 - 1.0) / 2.0);
        let step = (self.sums[1] - middle * self.sums[0]) / (n * (n * n - 1.0) / 12.0);
        let strays = self.marks.iter().zip(0..).map(|(&(time, line), mark)| {
            let row = (mark * self.spacing) as f64;
            Step { size: (time - self.sums[0] / n - (row - middle) * step).abs(), line }
        });
        (step, strays.max_by(|a, b| a.size.total_cmp(&b.size)).unwrap_or(self.longest))
    }

    /// The mean rate, with no more digits than the times support.
    pub fn rate(&self) -> Option<f64> {
        let ((step, stray), n) = (self.fit(), self.count as f64);
        let (rate, doubt) = (step.recip(), (2.0 * stray.size / (step * n * n.sqrt())).clamp(1e-11, 1e-4));
        let rounded = (0..12).filter_map(|digits| format!("{rate:.digits$e}").parse::<f64>().ok());
        let rate = rounded.into_iter().find(|rounded| (rounded / rate - 1.0).abs() <= doubt).unwrap_or(rate);
        (rate > 0.0 && rate.is_finite()).then_some(rate)
    }

    /// Judges two or more times, which are all that there will be if they `have_ended`.
    pub fn pace(&self, have_ended: bool) -> Result<Pace, Uneven> {
        let ((step, stray), shortest, longest) = (self.fit(), self.shortest, self.longest);
        let uneven = |at: Step, cause: String| Err(Uneven { line: at.line, cause });
        if shortest.size < 0.0 {
            return uneven(shortest, format!("goes back by {}", brief(-shortest.size)));
        }
        let Some(rate) = self.rate() else { return uneven(shortest, "stands still".into()) };
        let is_close = |a: f64, b: f64| (a / b - 1.0).abs() < 0.05;
        let has_jump = longest.size > 1.75 * step || (self.count < 32 && longest.size > 1.95 * shortest.size);
        if shortest.size > 0.0 && !has_jump && stray.size <= 0.5 * step {
            return Ok(Pace { rate, is_coarse: false });
        }
        // Rounded times take two sizes of step, in a pattern that stays within half a unit of the line.
        let unit = if shortest.size == 0.0 { longest.size } else { shortest.size };
        let decimal = 10_f64.powf(unit.log10().round());
        let is_rounded = match shortest.size {
            0.0 => is_close(unit, self.shortest_rise) || is_close(unit, decimal),
            _ => is_close(longest.size, 2.0 * unit),
        };
        let reach = if shortest.size == 0.0 && !is_close(unit, step) { 0.75 } else { 0.55 };
        let repeats = if unit > 2.0 * step { 2 } else { HABIT };
        let odd_steps =
            if shortest.size == 0.0 { self.still_steps.min(self.long_steps) } else { self.long_steps };
        // The line that fits a pattern's first few rounds is not yet the true one.
        let may_settle = !have_ended
            && (unit / decimal - 1.0).abs() < 1e-3
            && odd_steps < 4 * HABIT
            && self.count < PATIENCE * odd_steps
            && stray.size <= 1.25 * unit;
        if is_rounded && (may_settle || (odd_steps >= repeats && stray.size <= reach * unit)) {
            return Ok(Pace { rate, is_coarse: true });
        }
        let usual = brief(if self.usual > 0.0 { self.usual } else { step });
        match () {
            () if has_jump && longest.size > 1.5 * self.usual => {
                uneven(longest, format!("has a gap: it steps by {}, and not by {usual}", brief(longest.size)))
            }
            () if shortest.size < 0.5 * step => {
                uneven(shortest, format!("steps by {}, and not by {usual}", brief(shortest.size)))
            }
            () => uneven(
                stray,
                format!("has uneven steps: it is {} rows off an even pace", brief(stray.size / step)),
            ),
        }
    }
}

/// Three significant digits.
fn brief(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
