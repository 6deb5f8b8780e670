//! What an access costs, beside its targets and beside a bare round.

use super::meter::Traffic;
use super::protocol::Usage;
use crate::report::{Table, Target};

/// Of an access, with its share of the rebuilds.
pub(super) struct Costs {
    pub(super) traffic: Traffic,
    pub(super) usage: Usage,
    /// The seconds for which a cleansing holds service up.
    pub(super) pause: f64,
    /// Each party's peak.
    pub(super) megabytes: [f64; 3],
}

/// The targets for an access.
pub(super) struct Goal {
    pub(super) rounds: f64,
    pub(super) kilobytes: f64,
    pub(super) rate: f64,
    pub(super) cpu_ms: f64,
}

impl Costs {
    pub(super) fn rate(&self) -> f64 {
        1.0 / self.usage.wall
    }

    pub(super) fn cpu_ms(&self) -> f64 {
        1e3 * self.usage.cpu
    }

    /// A table for [`Self::add_to`].
    pub(super) fn table(title: &str, label: &str) -> Table {
        let figures = [
            "accesses a second",
            "CPU ms",
            "rounds",
            "kB",
            "cleansing, s",
            "party 0, MB",
            "party 1, MB",
            "party 2, MB",
        ];
        Table::new(title, &[label], figures)
    }

    pub(super) fn add_to(&self, table: &mut Table, label: &str) {
        let (rounds, kilobytes) = (self.traffic.rounds, self.traffic.kilobytes());
        let figures = [self.rate(), self.cpu_ms(), rounds, kilobytes, self.pause];
        table.row(&[label], figures.into_iter().chain(self.megabytes));
    }

    /// A table for [`Self::add_beside`].
    pub(super) fn floor_table() -> Table {
        let figures = [
            "user CPU ms",
            "system CPU ms",
            "a bare round, CPU µs",
            "a bare round, wall µs",
            "an access in bare rounds, by CPU",
            "by wall time",
        ];
        Table::new("An access beside a bare round", &["records"], figures)
    }

    pub(super) fn add_beside(&self, table: &mut Table, label: &str, bare_round: Usage) {
        let Usage { wall, cpu, system } = self.usage;
        let figures = [
            1e3 * (cpu - system),
            1e3 * system,
            1e6 * bare_round.cpu,
            1e6 * bare_round.wall,
            cpu / bare_round.cpu,
            wall / bare_round.wall,
        ];
        table.row(&[label], figures);
    }
}

impl Goal {
    /// Adds its row to a [`Costs::table`], and holds `costs` against it.
    pub(super) fn judge(&self, table: &mut Table, records: &str, costs: &Costs) -> [Target; 4] {
        let bounds = [self.rate, self.cpu_ms, self.rounds, self.kilobytes].map(Some);
        table.row(&["its target"], bounds.into_iter().chain([None; 4]));
        let (traffic, what) = (&costs.traffic, |what| format!("{what}, {records}"));
        [
            Target::at_least(self.rate, costs.rate(), what("accesses a second")),
            Target::at_most(self.cpu_ms, costs.cpu_ms(), what("CPU ms an access")),
            Target::at_most(self.rounds, traffic.rounds, what("rounds an access")),
            Target::at_most(self.kilobytes, traffic.kilobytes(), what("kB an access")),
        ]
    }
}

/// `2¹⁶` for 16.
pub(super) fn power_of_two(exponent: u32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let digits = exponent.to_string().into_bytes();
    let raised = digits.iter().map(|digit| RAISED[usize::from(digit - b'0')]);
    ['2'].into_iter().chain(raised).collect()
}
