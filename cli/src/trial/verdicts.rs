//! The targets for a real GPU, and whether a trial met them.

use std::fmt;

use super::messages::Row;
use super::tasks::Stage;
use crate::bench::geometric_mean;
use crate::bench::workload::COMPARED_TYPES;

/// The least fraction of the copy's bandwidth for each row with a small or global window, and for
/// each other row.
const SMALL_BANDWIDTH: f64 = 0.8;
const OTHER_BANDWIDTH: f64 = 0.4;
/// The least geometric mean of PyTorch's time over ours.
const MEAN_LEAD: f64 = 2.0;
/// The most that any row's time may be, over PyTorch's.
const MOST_LAG: f64 = 1.1;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub tasks: usize,
    pub passed: usize,
    pub failed: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tasks, passed, failed } = self;
        write!(f, "{passed} passed, {failed} failed, {} not run", tasks - passed - failed)
    }
}

pub struct Verdict {
    /// `None` if there is too little evidence either way.
    met: Option<bool>,
    target: String,
    evidence: String,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.met.map_or("not judged", |met| if met { "met" } else { "MISSED" });
        write!(f, "{word:<10}  {}: {}", self.target, self.evidence)
    }
}

/// One failure is enough to miss a target that every item must meet. Meeting it takes all of them.
fn for_every(failures: usize, is_complete: bool) -> Option<bool> {
    if failures > 0 { Some(false) } else { is_complete.then_some(true) }
}

pub fn all(
    tallies: &[Tally; Stage::ALL.len()],
    rows: &[Vec<Row>; Stage::ALL.len()],
    is_software: bool,
) -> Vec<Verdict> {
    let correctness = Stage::ALL.into_iter().zip(tallies).map(|(stage, tally)| {
        let target = match stage {
            Stage::SixteenBit => "16-bit tiles compile and are right",
            Stage::Cases => "every case passes",
            Stage::Families => "every forced family is right",
            Stage::Bench => "every timed row is right",
            Stage::OneItem => "every one-item row is right",
            Stage::Medians => "every timed median is right",
            Stage::Calls => "host calls of every size run",
        };
        let met = for_every(tally.failed, tally.tasks > 0 && tally.passed == tally.tasks);
        Verdict { met, target: target.into(), evidence: tally.to_string() }
    });
    let [large, small] =
        [Stage::Bench, Stage::OneItem].map(|stage| (&rows[stage as usize], tallies[stage as usize].tasks));
    let speed = speed(large.0, large.1).into_iter().chain(one_item(small.0, small.1));
    let speed = speed.map(|verdict| Verdict { met: verdict.met.filter(|_| !is_software), ..verdict });
    correctness.chain(speed).collect()
}

/// `planned` is how many rows there should have been.
fn speed(rows: &[Row], planned: usize) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    for dtype in COMPARED_TYPES {
        for (small, least, windows) in
            [(true, SMALL_BANDWIDTH, "small and global"), (false, OTHER_BANDWIDTH, "other")]
        {
            let chosen = rows.iter().filter(|row| row.dtype == dtype.name() && row.small_or_global == small);
            let ratios: Vec<_> = chosen.map(|row| (row, row.copy_ms / row.ms)).collect();
            let target =
                format!("{dtype} has {:.0}% of the copy's bandwidth on {windows} windows", 100.0 * least);
            let show = |ratio: f64| format!("{:.0}%", 100.0 * ratio);
            verdicts.push(every_row(target, &ratios, least, rows.len() == planned, show));
        }
    }

    let leads: Vec<_> = rows.iter().filter_map(|row| Some((row, row.pytorch_ms? / row.ms))).collect();
    let is_complete = leads.len() == planned;
    let mean = |keeps: &dyn Fn(&Row) -> bool| {
        let kept: Vec<_> = leads.iter().filter(|(row, _)| keeps(row)).map(|(_, lead)| *lead).collect();
        (!kept.is_empty()).then(|| geometric_mean(kept.into_iter()))
    };
    let overall = mean(&|_| true);
    let by_type = COMPARED_TYPES.map(|dtype| (format!("in {dtype}"), mean(&|row| row.dtype == dtype.name())));
    let native = ("where PyTorch needn't convert".to_owned(), mean(&|row| !row.pytorch_converts));
    let parts = [(format!("over {} of {planned} rows", leads.len()), overall)].into_iter().chain(by_type);
    let parts: Vec<_> =
        parts.chain([native]).filter_map(|(what, mean)| Some(format!("{:.2} {what}", mean?))).collect();
    verdicts.push(Verdict {
        met: overall.filter(|_| is_complete).map(|mean| mean >= MEAN_LEAD),
        target: format!("{MEAN_LEAD} times as fast as PyTorch, as a geometric mean"),
        evidence: if parts.is_empty() { NO_ROWS.into() } else { parts.join(", ") },
    });
    let target = format!("no row takes {:.0}% longer than PyTorch", 100.0 * (MOST_LAG - 1.0));
    verdicts.push(every_row(target, &leads, MOST_LAG.recip(), is_complete, |lead| {
        format!("{lead:.2} times as fast")
    }));
    verdicts
}

fn one_item(rows: &[Row], planned: usize) -> [Verdict; 2] {
    let beside = |peer: &str, time: fn(&Row) -> Option<f64>| {
        let leads: Vec<_> = rows.iter().filter_map(|row| Some((row, time(row)? / row.ms))).collect();
        let target = format!("no one-item row is slower than {peer}");
        every_row(target, &leads, 1.0, leads.len() == planned, |lead| format!("{lead:.2} times as fast"))
    };
    [beside("the naive kernel", |row| row.naive_ms), beside("PyTorch", |row| row.pytorch_ms)]
}

const NO_ROWS: &str = "no row was timed";

/// Whether each row's ratio is at least `least`.
fn every_row(
    target: String,
    ratios: &[(&Row, f64)],
    least: f64,
    is_complete: bool,
    show: impl Fn(f64) -> String,
) -> Verdict {
    let Some((worst, lowest)) = ratios.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else {
        return Verdict { met: None, target, evidence: NO_ROWS.into() };
    };
    let misses = ratios.iter().filter(|(_, ratio)| *ratio < least).count();
    let evidence = format!(
        "{} of {} rows do; geometric mean {}, worst {} ({} {} {})",
        ratios.len() - misses,
        ratios.len(),
        show(geometric_mean(ratios.iter().map(|(_, ratio)| *ratio))),
        show(*lowest),
        worst.name,
        worst.layout,
        worst.dtype,
    );
    Verdict { met: for_every(misses, is_complete), target, evidence }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A row that takes 1 ms.
    fn row(dtype: &str, small_or_global: bool, copy_ms: f64, pytorch_ms: Option<f64>) -> Row {
        let [name, layout, dtype, kernel] = ["pool", "nchw", dtype, ""].map(String::from);
        Row {
            name,
            layout,
            dtype,
            kernel,
            ms: 1.0,
            copy_ms,
            naive_ms: None,
            bytes: 8,
            small_or_global,
            pytorch_ms,
            pytorch_converts: false,
        }
    }

    /// The verdicts on speed: two for each of f32, f16 and u8, and then the two on PyTorch.
    fn judged(rows: &[Row], planned: usize, is_software: bool) -> Vec<Option<bool>> {
        let mut tallies = [Tally::default(); Stage::ALL.len()];
        tallies[Stage::Bench as usize] = Tally { tasks: planned, passed: rows.len(), failed: 0 };
        let rows = Stage::ALL.map(|stage| if stage == Stage::Bench { rows.to_vec() } else { Vec::new() });
        all(&tallies, &rows, is_software)[Stage::ALL.len()..][..8].iter().map(|verdict| verdict.met).collect()
    }

    const MET: Option<bool> = Some(true);
    const MISSED: Option<bool> = Some(false);

    #[test]
    fn each_type_and_kind_of_window_is_held_to_its_own_bandwidth() {
        let rows = [
            row("f32", true, 0.81, None),
            row("f32", false, 0.41, None),
            row("f16", true, 0.99, None),
            row("f16", true, 0.79, None),
            row("u8", false, 0.39, None),
        ];
        assert_eq!(judged(&rows, 5, false), [MET, MET, MISSED, None, None, MISSED, None, None]);
        // A row that wasn't timed might have missed, but can't undo a miss.
        assert_eq!(judged(&rows, 6, false), [None, None, MISSED, None, None, MISSED, None, None]);
        assert_eq!(judged(&rows, 5, true), [None; 8]);
    }

    #[test]
    fn one_slow_item_misses_the_verdict_beside_that_peer() {
        let rows = [(1.2, 3.0), (0.9, 1.0)]
            .map(|(naive, pytorch)| Row { naive_ms: Some(naive), ..row("u8", true, 1.0, Some(pytorch)) });
        assert_eq!(one_item(&rows, 2).map(|verdict| verdict.met), [MISSED, MET]);
        assert_eq!(one_item(&rows, 3).map(|verdict| verdict.met), [MISSED, None]);
    }

    #[test]
    fn pytorch_is_judged_by_the_mean_and_by_the_worst_row() {
        let beside = |times: [Option<f64>; 2]| {
            judged(&times.map(|ms| row("f32", true, 1.0, ms)), 2, false)[6..].to_vec()
        };
        assert_eq!(beside([Some(4.5), Some(0.92)]), [MET, MET]);
        assert_eq!(beside([Some(4.5), Some(0.90)]), [MET, MISSED]);
        assert_eq!(beside([Some(3.9), Some(1.0)]), [MISSED, MET]);
        assert_eq!(beside([Some(9.0), None]), [None, None]);
    }
}
