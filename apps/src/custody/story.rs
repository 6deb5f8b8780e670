//! `sumac demo custody`.

use super::*;

const BTC: Code = Code::new("BTC");
const COLD: Destination = Text::new("bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4");

pub(super) fn tell(story: &mut Story) -> Result<(), StoryError> {
    let [founder, teller, ann, bob] = ["founder", "teller", "ann", "bob"].map(|n| story.address(n));
    let board = ["kim", "lee", "max"].map(|name| story.address(name));
    story.open("custody", Params { founder, delay: 5 })?;

    story.say("The founder appoints a teller and a board, and lists bitcoin with a fee of 0.1%.");
    story.call("founder", appoint(Role::Teller, teller))?;
    story.call("founder", seat(board))?;
    story.call("founder", list(BTC, 10_u64.pow(15), 1_000_000))?;

    story.say("A deposit is credited once. Ann pays Bob, who is frozen and cannot pay on.");
    let credit = deposit(Bytes([0xa7; 32]), 0, BTC, ann, 9_000_000);
    story.call("teller", credit.clone())?;
    story.refused("teller", credit)?;
    story.call("ann", transfer(BTC, bob, 250_500, Some(300)))?;
    story.call("founder", freeze(bob, true))?;
    story.refused("bob", transfer(BTC, ann, 1, None))?;

    story.say("Ann cancels one withdrawal. A large one waits five seconds, and for two of three.");
    story.call("ann", withdraw(1, BTC, 700, COLD))?;
    story.call("ann", cancel(ann, 1))?;
    story.call("ann", withdraw(2, BTC, 5_000_000, COLD))?;
    story.refused("ann", release(2))?;
    story.call("kim", approve(ann, 2, 0))?;
    story.wait(5);
    story.refused("ann", release(2))?;
    story.call("max", approve(ann, 2, 2))?;
    story.call("ann", release(2))?;

    story.say("The custodian publishes what it owes. Ann asks for her balance, to show a lender.");
    story.call("founder", liabilities(BTC))?;
    story.call("ann", balance(BTC))?;
    story.disclose()
}
