//! A job's figures, and the tables that sum them up against their targets.

use wgpu_pooling::DType;

/// The longest that any one kernel should take to compile, and a median's.
const MOST_MILLISECONDS: [f64; 2] = [250.0, 1000.0];
/// A job with fewer bytes than this is judged by how long it waits, and not by how much it does.
const SMALL_JOB: f64 = (16 << 20) as f64;

pub struct Row {
    /// The workload and its layout.
    pub name: String,
    pub dtype: DType,
    /// Whether the window is global, or at most 5 a side.
    pub small: bool,
    pub is_median: bool,
    /// The bytes that the job must read and write, in all and for each output.
    pub bytes: f64,
    pub bytes_an_output: f64,
    pub figures: Figures,
}

#[derive(Default)]
pub struct Figures {
    pub kernels: Vec<String>,
    /// For each byte that the job must read and write: the instructions, and the bytes really moved.
    pub instructions: f64,
    pub traffic: f64,
    /// Those of each dispatch.
    pub workgroups: Vec<u32>,
    pub trips: u32,
    /// The sectors that are touched, and the fewest possible.
    pub sectors: [f64; 2],
    /// The bytes that workgroups fetch, and those of the tensors that they read.
    pub fetched: [f64; 2],
    /// The most of any of its kernels. Spills are for AMD, and for Intel.
    pub registers: u64,
    pub spilled: [u64; 2],
    pub milliseconds: f64,
}

impl Row {
    pub fn heading() -> &'static str {
        "workload                        type   a byte  an output  bytes  workgroups  trips  sectors     L2  registers  compile ms  kernels"
    }

    fn misses(&self) -> Vec<&'static str> {
        let Figures { instructions, traffic, workgroups, trips, spilled, milliseconds, .. } = &self.figures;
        let narrow = self.dtype.size() < 4;
        let [is_small, is_large] =
            [self.bytes < SMALL_JOB, self.bytes >= SMALL_JOB].map(|is| is && !self.is_median);
        let misses = [
            ("instructions", is_large && *instructions > if narrow && !self.small { 24.0 } else { 12.0 }),
            ("bytes", is_large && *traffic > if narrow { 3.0 } else { 2.2 }),
            ("too few workgroups", is_small && workgroups[0] < 24),
            ("trips", is_small && *trips > 14),
            ("dispatches", is_small && workgroups.len() > 2),
            ("compile time", *milliseconds > MOST_MILLISECONDS[usize::from(self.is_median)]),
            ("spills on AMD", spilled[0] > 0),
            ("spills on Intel", spilled[1] > 0),
        ];
        misses.into_iter().filter_map(|(what, is_missed)| is_missed.then_some(what)).collect()
    }
}

impl std::fmt::Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Figures { instructions, traffic, trips, registers, milliseconds, .. } = self.figures;
        let (name, dtype, kernels) = (&self.name, self.dtype.name(), self.figures.kernels.join("+"));
        let (each, workgroups) = (instructions * self.bytes_an_output, self.figures.workgroups[0]);
        let [sectors, fetched] =
            [self.figures.sectors, self.figures.fetched].map(|[real, least]| real / least);
        write!(
            f,
            "{name:<31} {dtype:<5} {instructions:>7.1} {each:>10.0} {traffic:>6.2} {workgroups:>11} {trips:>6} "
        )?;
        write!(f, "{sectors:>8.2} {fetched:>6.2} {registers:>10} {milliseconds:>11.0}  {kernels}")?;
        self.misses().iter().try_for_each(|what| write!(f, "  MISSED: {what}"))
    }
}

/// A Markdown table, with a line for each size of window and each type.
pub fn summary(rows: &[Row]) -> String {
    let mut table = String::from(
        "| windows | type | rows | instructions a byte, mean | most | bytes moved, most | workgroups, fewest | trips, most \
         | compile ms, most | rows that miss a target |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n",
    );
    for (small, windows) in [(true, "up to 5, and global"), (false, "larger")] {
        for &dtype in DType::ALL {
            let rows: Vec<_> = rows.iter().filter(|row| row.small == small && row.dtype == dtype).collect();
            let Some(fewest) = rows.iter().map(|row| row.figures.workgroups[0]).min() else { continue };
            let most =
                |figure: fn(&Figures) -> f64| rows.iter().map(|row| figure(&row.figures)).fold(0.0, f64::max);
            let mean =
                (rows.iter().map(|row| row.figures.instructions.ln()).sum::<f64>() / rows.len() as f64).exp();
            table += &format!(
                "| {windows} | {dtype} | {} | {mean:.1} | {:.1} | {:.2} | {fewest} | {} | {:.0} | {} |\n",
                rows.len(),
                most(|it| it.instructions),
                most(|it| it.traffic),
                most(|it| it.trips.into()),
                most(|it| it.milliseconds),
                rows.iter().filter(|row| !row.misses().is_empty()).count(),
            );
        }
    }
    table
}
