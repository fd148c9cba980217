//! A job's figures, and the table that sums them up against their targets.

use wgpu_pooling::DType;

/// The longest that any one kernel should take to compile.
const MOST_MILLISECONDS: f64 = 250.0;

pub struct Row {
    /// The workload and its layout.
    pub name: String,
    pub dtype: DType,
    /// Whether the window is global, or at most 5 a side.
    pub small: bool,
    pub kernels: Vec<String>,
    /// For each byte that the job must read and write: the instructions, and the bytes really moved.
    pub instructions: f64,
    pub traffic: f64,
    /// The most of any of its kernels.
    pub registers: u64,
    pub spilled: u64,
    pub milliseconds: f64,
}

impl Row {
    pub const HEADING: &str =
        "workload                        type  instructions  bytes  registers  compile ms  kernels";

    fn misses(&self) -> Vec<&'static str> {
        let narrow = self.dtype.size() < 4;
        let targets = [
            ("instructions", self.instructions <= if narrow && !self.small { 24.0 } else { 12.0 }),
            ("bytes", self.traffic <= if narrow { 3.0 } else { 2.2 }),
            ("compile time", self.milliseconds <= MOST_MILLISECONDS),
            ("spills", self.spilled == 0),
        ];
        targets.into_iter().filter(|(_, met)| !met).map(|(what, _)| what).collect()
    }
}

impl std::fmt::Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, instructions, traffic, registers, milliseconds, .. } = self;
        let (dtype, kernels) = (self.dtype.name(), self.kernels.join("+"));
        write!(
            f,
            "{name:<31} {dtype:<5} {instructions:>12.1} {traffic:>6.2} {registers:>10} {milliseconds:>11.0}  {kernels}"
        )?;
        self.misses().iter().try_for_each(|what| write!(f, "  OVER: {what}"))
    }
}

/// A Markdown table, with a line for each size of window and each type.
pub fn summary(rows: &[Row]) -> String {
    let mut table = String::from(
        "| windows | type | rows | instructions a byte, mean | most | bytes moved, most | compile ms, most | rows over a target |\n\
         | --- | --- | --- | --- | --- | --- | --- | --- |\n",
    );
    for (small, windows) in [(true, "up to 5, and global"), (false, "larger")] {
        for &dtype in DType::ALL {
            let rows: Vec<_> = rows.iter().filter(|row| row.small == small && row.dtype == dtype).collect();
            let most = |figure: fn(&Row) -> f64| rows.iter().map(|row| figure(row)).fold(0.0, f64::max);
            let mean = (rows.iter().map(|row| row.instructions.ln()).sum::<f64>() / rows.len() as f64).exp();
            if !rows.is_empty() {
                table += &format!(
                    "| {windows} | {dtype} | {} | {mean:.1} | {:.1} | {:.2} | {:.0} | {} |\n",
                    rows.len(),
                    most(|row| row.instructions),
                    most(|row| row.traffic),
                    most(|row| row.milliseconds),
                    rows.iter().filter(|row| !row.misses().is_empty()).count(),
                );
            }
        }
    }
    table
}
