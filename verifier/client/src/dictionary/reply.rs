//! The answer to a transaction, and the checks that it has passed.

use serde_json::{Map, Value};
use sumac_dictionary::{Genesis, Outcome, Receipt, Transaction};
use sumac_primitives::Fr;

use crate::Error;
use crate::reply::{describe, named};

/// The program's answer to a transaction, in a block that the sequencer has signed. That it is the right
/// answer is what validators check.
#[derive(Clone, Debug)]
pub struct Reply {
    receipt: Receipt,
    result: Result<Vec<Fr>, String>,
    json: Map<String, Value>,
}

impl Reply {
    /// Checks that `receipt` has the program's answer to `transaction`.
    pub fn check(
        genesis: &Genesis,
        transaction: &Transaction,
        receipt: Receipt,
    ) -> Result<Self, Error> {
        check_receipt(genesis, transaction, &receipt)?;
        let Outcome::Ran { response, outputs } = &receipt.outcome else {
            return Err(Error::bad_answer("the transaction has not run"));
        };
        let method = genesis.program().schema.method(transaction.terms.method);
        let method = method.map_err(Error::bad_answer)?;
        let result = named(method, response)?;
        let mut json = describe(
            method,
            (receipt.seq, receipt.id.to_string()),
            &result,
            outputs,
        )?;
        json.insert("block".into(), receipt.head.number().into());
        json.insert(
            "digest".into(),
            receipt.head.header.digest().to_string().into(),
        );
        Ok(Self {
            receipt,
            result,
            json,
        })
    }

    /// The sequencer's word on it.
    pub fn receipt(&self) -> &Receipt {
        &self.receipt
    }

    /// The leaves of the method's result, or the name of the reason for which the program rejected it.
    pub fn result(&self) -> Result<&[Fr], &str> {
        self.result.as_deref().map_err(String::as_str)
    }

    /// As a service's [`to_json`](crate::Reply::to_json), and the `block` with its `digest`.
    pub fn to_json(&self) -> Map<String, Value> {
        self.json.clone()
    }
}

/// Checks that a signed block has `transaction`, whatever has come of it.
pub(super) fn check_receipt(
    genesis: &Genesis,
    transaction: &Transaction,
    receipt: &Receipt,
) -> Result<(), Error> {
    receipt.check(genesis).map_err(Error::bad_answer)?;
    match receipt.id == transaction.id(genesis.id()) {
        true => Ok(()),
        false => Err(Error::bad_answer("the receipt is for another transaction")),
    }
}
