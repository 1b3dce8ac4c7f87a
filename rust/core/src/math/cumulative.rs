//! Percentiles of a histogram.

/// How many values are at or below each bin.
pub struct Cumulative(Vec<u64>);

impl Cumulative {
    /// Adds up the `counts` of the bins.
    pub fn new(counts: impl IntoIterator<Item = u64>) -> Self {
        let running_total = counts.into_iter().scan(0, |total, count| {
            *total += count;
            Some(*total)
        });
        Self(running_total.collect())
    }

    /// How many values there are.
    pub fn total(&self) -> u64 {
        self.0.last().copied().unwrap_or(0)
    }

    /// The `q`th percentile of the increasing function `value_of` of the bins, as in NumPy.
    pub fn percentile(&self, q: f64, value_of: impl Fn(u32) -> f64) -> f64 {
        let rank = q / 100.0 * self.total().saturating_sub(1) as f64;
        let [low, high] = [rank.floor(), rank.ceil()]
            .map(|rank| value_of(self.0.partition_point(|&count| count <= rank as u64) as u32));
        low + (high - low) * rank.fract()
    }
}
