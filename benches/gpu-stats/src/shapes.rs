//! The kinds of workload, and the shapes near each one.

use wgpu_pooling_benches::Workload;

/// Whether its window is global, or has at most five taps along every axis.
pub fn is_small(workload: &Workload) -> bool {
    workload.op.starts_with("global")
        || workload.window.as_ref().is_some_and(|taps| taps.iter().all(|&taps| taps <= 5))
}

/// The same workload at an odd width, with 3 and 17 channels, and with windows of 4 and 7.
pub fn neighbours(workload: &Workload) -> Vec<Workload> {
    let named = |what: &str| {
        let mut named = workload.clone();
        named.name += &format!("/{what}");
        named
    };
    let mut all = Vec::new();
    if workload.shape.last().is_some_and(|width| width % 2 == 0) {
        let mut odd = named("odd");
        odd.shape[workload.shape.len() - 1] += 1;
        all.push(odd);
    }
    for channels in [3, 17].into_iter().filter(|&channels| channels != workload.shape[1]) {
        // The batch makes up for fewer channels, so that the job still fills a device.
        let mut other = named(&format!("c{channels}"));
        (other.shape[0], other.shape[1]) =
            ((workload.shape[0] * workload.shape[1]).div_ceil(channels), channels);
        all.push(other);
    }
    let Some(window) = &workload.window else { return all };
    for taps in [4, 7].into_iter().filter(|taps| !window.contains(taps)) {
        let mut other = named(&format!("k{taps}"));
        let resized = |values: &[u32], to: u32| {
            window.iter().zip(values).map(|(&old, &value)| if old == 1 { value } else { to }).collect()
        };
        other.window = Some(resized(window, taps));
        // Windows that lay side by side still do, and padded ones stay centred.
        other.stride = workload
            .stride
            .as_ref()
            .map(|stride| if stride == window { resized(stride, taps) } else { stride.clone() });
        other.pad = workload
            .pad
            .as_ref()
            .map(|pad| resized(pad, if pad.iter().any(|&pad| pad > 0) { taps / 2 } else { 0 }));
        all.push(other);
    }
    all
}
