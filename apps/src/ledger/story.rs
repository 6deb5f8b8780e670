//! `sumac demo ledger`.

use sumac_circuits::prelude::*;

use super::{balance, create, issue, retire, supply, transfer};

const USD: Code = Code::new("USD");
const HOLDERS: [&str; 4] = ["ann", "bob", "cat", "dan"];

pub(super) fn tell(story: &mut Story) -> Result<(), StoryError> {
    story.open("ledger", ())?;
    let addresses = HOLDERS.map(|name| story.address(name));
    let [ann, bob, ..] = addresses;

    story.say("A bank creates dollars, and issues 1,000 to each of four customers.");
    story.call("bank", create(USD))?;
    for holder in addresses {
        story.call("bank", issue(USD, holder, 1_000))?;
    }

    story.say(
        "The customers pay each other. The trace will show who called, but not whom or how much.",
    );
    for round in 0..16 {
        let (from, to) = (round % 4, (round + 1 + round / 4 % 3) % 4);
        story.call(
            HOLDERS[from],
            transfer(USD, addresses[to], 15 + 7 * round as u128),
        )?;
    }
    story.call("ann", transfer(USD, ann, 50))?;

    story.say("Bad requests are rejected, and the rejections are proven too.");
    story.refused("ann", transfer(USD, bob, 1_000_000))?;
    story.refused("bob", issue(USD, bob, 500))?;
    story.refused("bank", issue(Code::new("EUR"), ann, 500))?;

    story.say("Dan cashes out 300. Each customer asks for their balance, which only they learn.");
    story.call("dan", retire(USD, 300))?;
    for holder in HOLDERS {
        story.call(holder, balance(USD))?;
    }

    story.say("The bank publishes the supply: the one number that the trace will reveal.");
    story.call("bank", supply(USD)).map(drop)
}
