//! `sumac demo payments`.

use sumac_circuits::prelude::*;

use super::{Params, balance, credit, debit, issue, transfer};

const NORTH: Code = Code::new("NORTH");
const SOUTH: Code = Code::new("SOUTH");

pub(super) fn tell(story: &mut Story) -> Result<(), StoryError> {
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| story.address(name));
    for (name, code) in [("north", NORTH), ("south", SOUTH)] {
        let bank = story.address(name);
        story.open(
            name,
            Params {
                network: Code::new("DEMO"),
                code,
                bank,
            },
        )?;
    }
    let r = Blinding::random;

    story.say(
        "North issues 10,000, which everybody can see, and pays two customers, which nobody can.",
    );
    story.at("north").call("north", issue(10_000))?;
    story.call("north", transfer(ann, 4_000))?;
    story.call("north", transfer(cat, 2_500))?;

    story.say(
        "Ann pays Bob, who banks with South. North emits a tag, and leaves the advice in a vault, \
         whose servers cannot read it, or tell whom it is for. South consumes the tag.",
    );
    let advice = story.call("ann", debit(SOUTH, bob, 1_200, r()))?;
    let (payee, amount, advice) = story.carry("north", "south", (bob, 1_200, advice))?;
    story
        .at("south")
        .call("south", credit(NORTH, payee, amount, advice))?;

    story.say("South cannot credit that payment again, nor make it larger.");
    story.refused("south", credit(NORTH, bob, 1_200, advice))?;
    story.refused("south", credit(NORTH, bob, 9_000, advice))?;

    story.say("Bob refunds 200, which is an ordinary payment the other way.");
    let advice = story.call("bob", debit(NORTH, ann, 200, r()))?;
    story.call("bob", balance())?;
    let (payee, amount, advice) = story.carry("south", "north", (ann, 200, advice))?;
    story
        .at("north")
        .call("north", credit(SOUTH, payee, amount, advice))?;
    story.call("ann", balance())?;

    story.say("Cat pays Bob too, but South has not heard of it yet: that payment is in flight.");
    story.call("cat", debit(SOUTH, bob, 75, r())).map(drop)
}
