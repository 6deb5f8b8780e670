//! Faults that this crate's own tests plant, to show that each precaution is needed and that a test
//! notices its absence. In any other build [`planted`] is the constant `false`.

/// A precaution left out, or a mistake put in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// O2: terms are sent without a share of zero.
    UnmaskedProducts,
    /// O3: a half goes to the third party as it is.
    StaleHalves,
    /// O4: Fisher–Yates stops after a quarter of its swaps.
    BiasedPermutations,
    /// O4: the holders skip their turn.
    TwoTurns,
    /// O5: all builds have one key.
    ReusedKeys,
    /// O6: a record that matches in the cache does not become a dummy.
    MatchStays,
    /// O7: dummies keep their addresses.
    DummiesNotRenamed,
    /// O8: tags are placed in the order of their positions.
    PlacedInOrder,
    /// O8: tags pick among fewer slots, so that stashes overflow often. It leaves the results right.
    CrowdedSlots,
    /// O9: π is the identity.
    NoPi,
    /// O10: one dealt byte serves a whole look-up.
    ReusedDealtByte,
    /// O11: whether a member matched is opened with the position.
    FoundOpened,
    /// O12: an access queries no more tables once it has its record.
    StopsWhenFound,
    /// O12: an absent record enters the cache as a dummy.
    MissesNotCached,
    /// O12: an address is fetched twice before its record is appended, as in a batch that has it twice.
    BatchedAddresses,
    /// O12: a stashed record gets no alibi.
    NoAlibis,
    /// O13: a merge clears the alibis of all levels.
    DeeperAlibisCleared,
    /// O14: the count is opened.
    CountOpened,
    /// O14: the dummy flags are opened with the keep bits.
    DummyFlagsOpened,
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
