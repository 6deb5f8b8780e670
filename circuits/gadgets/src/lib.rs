//! Write a verifiable state machine as plain Rust functions over typed tables.
//!
//! A [`method`] is written once. The same code executes a request, computes its witness and
//! defines its circuit, so there is no second copy to keep in step. Start with [`Program`], which
//! has a whole example, then [`Cx`] for what a method can do and [`Sim`] to test it without keys.
//! `docs/programs.md` is the tutorial.
//!
//! Inside, `api` is what authors call, `request` is one run of a method, `backend` makes circuits
//! of such runs, and `gadgets` holds the R1CS forms of the primitives. Comments cite the clauses of
//! `docs/protocol.md`.

// The macros name this crate, and it uses them itself.
extern crate self as sumac_circuits;

mod api;
mod backend;
mod builder;
mod check;
mod costs;
mod gadgets;
mod machine;
mod mistake;
mod request;
mod system;
mod testkit;

pub use api::{
    Array, Bool, ByteString, Bytes, Call, Cx, Data, Failure, Int, Lock, LongKey, Method, Optional,
    ParseError, Program, Reason, Rejection, Rounding, Scalar, Script, Signed, Story, StoryError,
    Table, Text, Uint, Unsigned, Var, Variable, View, commit,
};
/// The version of arkworks' gadgets that methods can use.
pub use ark_r1cs_std;
/// The error of an arkworks gadget. A method that uses them may return `Result<_, SynthesisError>`.
pub use ark_relations::gr1cs::SynthesisError;
pub use costs::{Cost, Costs};
pub use mistake::Mistake;
pub use sumac_macros::{Data, Reason, method};
pub use sumac_primitives::{Address, Backend, Blinding, Code, Commitment, Fr, Suite};
pub use testkit::Sim;

/// All that most programs need: `use sumac_circuits::prelude::*`.
pub mod prelude {
    pub use crate::{
        Address, Blinding, Bool, Bytes, Code, Commitment, Cx, Data, Failure, LongKey, Optional,
        Program, Reason, Rounding, Sim, Story, StoryError, Suite, Table, Text, Var, Variable,
        method,
    };
}

/// For Sumac's own crates and macros. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use sumac_primitives::{Member, Type};

    pub use crate::{
        api::{
            Answer, Definition, Entry, Host,
            usable::{Checked, Passed, Test, is_data, is_variable},
        },
        backend::groth16::{Synthesizer, primitive_costs},
        gadgets::BoundedWire,
        machine::{Invocation, Machine},
        request::{Direction, Execution, Store, Touch},
        system::Shape,
    };

    /// What belongs to the Spartan backend alone.
    pub mod spartan {
        pub use crate::backend::spartan::{Changes, Splits, State, Synthesizer};
    }
}
