//! `sumac demo dark-pool`.

use sumac_circuits::prelude::*;

use super::{Params, balance, deposit, redeem, submit, withdraw};

const USD: Code = Code::new("USD");
const ACME: Code = Code::new("ACME");
const BUY: bool = true;
const SELL: bool = false;

pub(super) fn tell(story: &mut Story) -> Result<(), StoryError> {
    let [custodian, ann, bob, cat] =
        ["custodian", "ann", "bob", "cat"].map(|name| story.address(name));
    story.open(
        "pool",
        Params {
            custodian,
            cash: USD,
        },
    )?;

    story.say("The custodian credits Ann and Bob with shares, and Cat with cash.");
    story.call("custodian", deposit(ACME, ann, 100))?;
    story.call("custodian", deposit(ACME, bob, 100))?;
    story.call("custodian", deposit(USD, cat, 10_000))?;

    story.say("Ann offers 60 shares at 102, then Bob 40 at 101. Nobody else can see either order.");
    let anns = story.call("ann", submit(ACME, SELL, 102, 60, true))?.number;
    let bobs = story.call("bob", submit(ACME, SELL, 101, 40, true))?.number;

    story.say("Cat bids 103 for 70. She gets the better price first: Bob's 40, then 30 of Ann's.");
    story.call("cat", submit(ACME, BUY, 103, 70, true))?;

    story.say("Cat cannot bid with cash that she lacks, nor touch Ann's order.");
    story.refused("cat", submit(ACME, BUY, 103, 70, true))?;
    story.refused("cat", withdraw(ACME, SELL, 102, anns, 30))?;

    story.say("Bob collects his cash and takes it out. Ann collects hers, and cancels the rest.");
    story.call("bob", withdraw(ACME, SELL, 101, bobs, 0))?;
    story.call("bob", redeem(USD, 4_040))?;
    story.call("ann", withdraw(ACME, SELL, 102, anns, 30))?;
    story.call("ann", balance(USD))?;
    story.call("cat", balance(ACME)).map(drop)
}
