//! The plain key-value store of the Spice paper, with 64-bit keys and values. Anyone may read or
//! write any key.

use sumac_circuits::prelude::*;

/// The store.
pub const STORE: Table<u64, u64> = Table::new(1).named("store");

/// Returns the value at a key, or 0 if there is none.
#[method(query)]
pub fn get(cx: &Cx, key: Var<u64>) -> Var<u64> {
    cx.get(STORE, key)
}

/// Writes a value at a key.
#[method]
pub fn put(cx: &Cx, key: Var<u64>, value: Var<u64>) {
    cx.put(STORE, key, value);
}

/// The program `kv`.
pub fn program() -> Program {
    Program::new("kv")
        .method::<get>()
        .method::<put>()
        .demo(story)
}

fn story(story: &mut Story) -> Result<(), StoryError> {
    story.open("kv", ())?;
    story.say("Ann writes three keys, and Bob writes over one of them.");
    for (caller, key, value) in [
        ("ann", 1, 100),
        ("ann", 2, 200),
        ("ann", 3, 300),
        ("bob", 2, 222),
    ] {
        story.call(caller, put(key, value))?;
    }
    story.say("Reads are proven too, even of a key that nobody wrote.");
    (1..=4).try_for_each(|key| story.call("cat", get(key)).map(drop))
}
