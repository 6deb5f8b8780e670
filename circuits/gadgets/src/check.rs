//! Names for the framework's constraints, and for the wires that a prover chooses.
//!
//! Every row carries its [`Check`]. A lying-prover test shows that a check is needed by finding a
//! false witness that breaks this check's rows and no others.

macro_rules! checks {
    ($($name:ident: $clause:literal $rule:literal,)*) => {
        /// One thing that the circuits enforce.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Check {
            $(#[doc = concat!($clause, ": ", $rule)] $name,)*
        }

        impl Check {
            #[cfg(test)]
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];

            /// What it enforces, and its clause in `docs/protocol.md` or `docs/spartan.md`.
            pub(crate) fn describe(self) -> &'static str {
                match self {
                    $(Self::$name => concat!($rule, " (clause ", $clause, ")"),)*
                }
            }
        }
    };
}

checks! {
    Hash: "P3" "a hash is computed rightly",
    Candidate: "P5" "u is one of Elligator's two candidates",
    OnCurve: "P5" "a record's point is on the curve",
    Sign: "P5" "a record's point has the forced sign",
    BlindingBit: "P6" "a digest's blinding is made of bits",
    StoredBit: "S2" "a key is fresh or it is not",
    PresentBit: "S2" "a record is present or it is not",
    FreshIsAbsent: "S2" "a fresh key is absent",
    AbsentIsZero: "S2" "an absent record is zero",
    OldValueRange: "S3" "a record's value fits its type",
    OldSeqRange: "S4" "a record's seq has 40 bits",
    OldSeqEarlier: "S4" "a record was written by an earlier request",
    SameKey: "S5" "equal keys are one record",
    ReadOnce: "S5" "only a key's first enabled access reads a record",
    SlotInUse: "B1" "a slot is empty exactly when its seq is zero",
    ArgumentRange: "B2" "an argument fits its type",
    RequestCommitment: "B3" "the arguments open the request's commitment",
    ResponseCommitment: "B3" "the response opens its commitment",
    Verdict: "B4" "a failed requirement rejects the request",
    Output: "B5" "published values are the method's",
    BatchDigest: "B6" "the published digest is the batch's",
    CarryBit: "B7" "a carry is a bit",
    LowRange: "B7" "an integer fits its type",
    HighRange: "B7" "an integer's overflow is measured rightly",
    Division: "B7" "quotient and remainder make the dividend",
    QuotientRange: "B7" "a quotient is an integer",
    RemainderRange: "B7" "a remainder is not negative",
    RemainderBelow: "B7" "a remainder is below the divisor",
    ImportRange: "B7" "a value from an arkworks gadget must fit its type",
    HintRange: "B8" "a hint fits its type",
    HintOff: "B8" "a hint that is switched off is zero",
    HintPasses: "B8" "a hint must pass its check, in which nothing may fail",
    EnumTag: "B9" "an enum's tag names a variant",
    NoneIsZero: "B9" "an option that is none is zero",
    TextBytes: "B9" "a text's characters are its bytes",
    TextPrintable: "B9" "a text's characters are printable",
    TextEnd: "B9" "nothing follows a text's end",
    BelowModulus: "B11" "a long key is cut from its hash, and not from that plus p",
    LoCommitment: "M1" "the first key opens lo",
    HiCommitment: "M1" "the last key opens hi",
    LoRange: "M2" "the first key is a key",
    HiRange: "M2" "the last key is a key",
    KeysRise: "M2" "keys strictly increase",
    MapperSeqRange: "M3" "an audited record's seq has 40 bits",
    MapperValueRange: "M3" "a value packed beside a key fits its room",
    UsedBit: "M4" "a mapper's slot is used or it is not",
    KeptBit: "M4" "a record is kept or it is not",
    KeptIsUsed: "M4" "an unused slot keeps nothing",
    DroppedIsZero: "M4" "only absent records are dropped",
    KeptDigest: "M5" "the published kept digest is the mapper's",
    DroppedDigest: "M5" "the published dropped digest is the mapper's",
    UnreadIsAbsent: "D6" "an access that reads no record finds none",
    ReadMove: "D6" "a request consumes the records that it reads",
    WriteMove: "D6" "a request produces the records that it writes",
    SplitBit: "D7" "a slot of an open or a drop is used or it is not",
    SplitMoves: "D7" "an open's or a drop's moves are its gaps and its record",
    KeyAboveGapStart: "D7" "an opened key is above its gap's start",
    KeyBelowGapEnd: "D7" "an opened key is below its gap's end",
    GapEarlier: "D7" "a consumed gap was made by an earlier slot",
    DroppedKeyNotZero: "D8" "a dropped key is not zero",
    DroppedSeqRange: "D8" "a dropped record is absent",
}

/// What a private wire holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WireKind {
    /// A value that the rows around it determine.
    Derived,
    /// One bit of a range check.
    RangeBit,
    /// The inverse that shows a value not to be zero. It is free when the value is zero.
    Inverse,
    /// Whatever an arkworks gadget put there.
    Foreign,
    /// A leaf of a hint.
    Hint,
    /// What a request starts from, and the rest of its batch circuit binds: its arguments, its
    /// caller, time and parameters, and the records that it reads.
    Given,
    /// An input of the framework's own gadgets, such as a blinding or a record's `seq`.
    Secret,
}
