//! Faults that this crate's own tests plant, to show that each precaution is needed and that a test
//! notices its absence. In any other build [`planted`] is the constant `false`.

/// A precaution left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// O15: a party does not heed which ids the others hold.
    LonelyPartsRun,
    /// O15: a part of a reply is a share as it is.
    UnmaskedReplies,
    /// O15: a full vault stores values.
    FullIgnored,
    /// O15: a batch may outlast a cleansing.
    LateCleansing,
    /// O16: the journal is written, and not synced.
    JournalNotSynced,
    /// O16: the old generation is deleted before the others have saved the new one.
    DeletedEarly,
    /// O17: the settings are not compared.
    SettingsIgnored,
    /// O17: a party that is far ahead of the other two is overruled.
    LeadIgnored,
    /// O17: a restart keeps the chosen generation alone.
    NoFallback,
    /// O17: a file counts whichever party has written it.
    OwnerIgnored,
}

#[cfg(test)]
thread_local! {
    /// The fault of the party that this thread runs.
    pub(crate) static PLANTED: std::cell::Cell<Option<Fault>> = const { std::cell::Cell::new(None) };
}

#[cfg(test)]
pub(crate) fn planted(fault: Fault) -> bool {
    PLANTED.get() == Some(fault)
}

#[cfg(not(test))]
#[inline(always)]
pub(crate) const fn planted(_: Fault) -> bool {
    false
}
