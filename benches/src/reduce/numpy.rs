//! NumPy, timed in a Python process of its own while this one waits.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::rows::{Over, Row, Type, joined};

pub struct NumPy {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl NumPy {
    pub fn start() -> Self {
        let mut process = Command::new(env::var_os("SPECTILE_PYTHON").unwrap_or("python3".into()))
            .args(["-c", include_str!("time_numpy.py")])
            .env("OPENBLAS_NUM_THREADS", "1")
            // These would hold OpenBLAS to an older chip's kernels.
            .env_remove("OPENBLAS_CORETYPE")
            .env_remove("OPENBLAS_L2_SIZE")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("Python starts");
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        Self { process, answers }
    }

    /// The seconds that one call takes.
    pub fn time(&mut self, row: &Row) -> f64 {
        let dtype = match row.element {
            Type::F32 => "float32",
            Type::F64 => "float64",
            Type::I16 => "int16",
            Type::U8 => "uint8",
        };
        let over = match row.over {
            Over::All => "all".into(),
            Over::Axes(axes) => format!("axes {}", joined(axes, ",")),
            Over::Tiles(side) => format!("tiles {side}"),
        };
        let question = format!("{:?} {dtype} {} {:?} {over}", row.op, joined(row.dims, ","), row.form);
        writeln!(self.process.stdin.as_mut().expect("it is piped"), "{}", question.to_lowercase())
            .expect("Python listens");
        let mut answer = String::new();
        self.answers.read_line(&mut answer).expect("Python answers");
        answer.trim().parse().expect("NumPy is installed, and gives a time")
    }
}

impl Drop for NumPy {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}
