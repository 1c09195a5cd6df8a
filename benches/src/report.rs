//! The table of results, in Markdown, and the verdict.

use std::process::ExitCode;

use crate::timing::duration;

pub struct Report {
    words: Vec<String>,
    rows: usize,
    misses: Vec<String>,
}

/// One comparison. It meets its target if the peer takes at least `target` times as long.
pub struct Row<'a> {
    pub name: &'a str,
    pub ours: f64,
    pub peer: f64,
    pub target: f64,
    /// The cells under the table's further headings.
    pub further: &'a [String],
}

impl Report {
    /// A report on the rows whose names contain all of `words`.
    pub fn new(words: Vec<String>) -> Self {
        Self { words, rows: 0, misses: Vec::new() }
    }

    pub fn wants(&self, name: &str) -> bool {
        self.words.iter().all(|word| name.contains(word))
    }

    /// Starts a table.
    pub fn table(&self, further_headings: &[&str]) {
        let headings = [&["ours", "peer", "ratio", "target"], further_headings].concat();
        print_cells("case", &headings);
        print_cells("---", &vec!["---:"; headings.len()]);
    }

    pub fn row(&mut self, row: &Row<'_>) {
        let is_met = row.peer / row.ours >= row.target;
        let target = if row.target > 0.0 { format!("{}×", row.target) } else { String::new() };
        self.judged(row.name, [row.ours, row.peer], &target, is_met, row.further);
    }

    /// A row whose target is more than a ratio.
    pub fn judged(
        &mut self,
        name: &str,
        [ours, peer]: [f64; 2],
        target: &str,
        is_met: bool,
        further: &[String],
    ) {
        let target = format!("{}{target}", if is_met { "" } else { "MISS " });
        print_cells(
            name,
            &[&[duration(ours), duration(peer), format!("{:.2}×", peer / ours), target], further].concat(),
        );
        self.rows += 1;
        if !is_met {
            self.misses.push(name.into());
        }
    }

    pub fn finish(self) -> ExitCode {
        println!("\n{} of {} rows meet their targets.", self.rows - self.misses.len(), self.rows);
        self.misses.iter().for_each(|name| println!("missed: {name}"));
        if self.misses.is_empty() && self.rows > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

fn print_cells(first: &str, cells: &[impl AsRef<str>]) {
    let cells: Vec<_> = cells.iter().map(|cell| format!("{:>9}", cell.as_ref())).collect();
    println!("| {first:<48} | {} |", cells.join(" | "));
}
