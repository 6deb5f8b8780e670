//! All messages of a run, and what the parties have opened with them.

use crate::cuckoo::Tag;
use crate::link::Step;
use crate::shared::xored;

pub(super) struct Message {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) step: Step,
    /// The messages in the longest chain that ends with this one, each sent after the last arrived.
    pub(super) round: u32,
    pub(super) bytes: Vec<u8>,
}

/// The messages of party 0 in the order in which it sent them, then those of 1, and then those of 2.
pub(super) struct Wire(pub(super) Vec<Message>);

/// What one query shows to the holders and, in `place`, to the builder.
pub(super) struct Query {
    pub(super) tag: Tag,
    pub(super) position: usize,
    pub(super) place: usize,
}

impl Wire {
    pub(super) fn sent(&self, step: Step, from: usize, to: usize) -> impl Iterator<Item = &[u8]> {
        let is_wanted = move |it: &&Message| (it.step, it.from, it.to) == (step, from, to);
        self.0.iter().filter(is_wanted).map(|it| &it.bytes[..])
    }

    /// The XOR of the first message on each route, then that of the second on each, and so on.
    fn sums(&self, step: Step, routes: &[(usize, usize)]) -> Vec<Vec<u8>> {
        let on_route = |(from, to): &(usize, usize)| self.sent(step, *from, *to);
        let first = on_route(&routes[0]).map(<[u8]>::to_vec).collect();
        (routes[1..].iter()).fold(first, |sums: Vec<Vec<u8>>, route| {
            let pairs = sums.iter().zip(on_route(route));
            pairs.map(|(sum, more)| xored(sum, more)).collect()
        })
    }

    pub(super) fn opened_to_all(&self, step: Step) -> Vec<Vec<u8>> {
        self.sums(step, &[(0, 2), (1, 0), (2, 1)])
    }

    pub(super) fn opened_to_holders(&self, step: Step) -> Vec<Vec<u8>> {
        self.sums(step, &[(0, 1), (1, 2), (2, 1)])
    }

    /// What the holders open between them in each round of each look-up.
    pub(super) fn compared(&self) -> Vec<Vec<u8>> {
        self.sums(Step::Compare, &[(1, 2), (2, 1)])
    }

    /// For each key that a build tries, the tags that the builder sees, by position.
    pub(super) fn tags_of_each_key(&self) -> Vec<Vec<Tag>> {
        let lists = self.sums(Step::Tags, &[(1, 0), (2, 0)]);
        lists.iter().map(|it| it.as_chunks().0.to_vec()).collect()
    }

    /// The same, without the keys that the builder has turned down.
    pub(super) fn tags_of_each_table(&self) -> Vec<Vec<Tag>> {
        let answers = self.sent(Step::Stash, 0, 1);
        (self.tags_of_each_key().into_iter().zip(answers))
            .filter_map(|(tags, answer)| (answer[0] == 1).then_some(tags))
            .collect()
    }

    pub(super) fn queries(&self) -> Vec<Query> {
        let number = |bytes: &[u8]| u32::from_le_bytes(bytes.try_into().unwrap()) as usize;
        let tags = self.opened_to_holders(Step::Tag).into_iter();
        let positions = self.opened_to_holders(Step::Position);
        (tags.zip(positions).zip(self.sent(Step::Taken, 1, 0)))
            .map(|((tag, position), place)| Query {
                tag: tag.try_into().unwrap(),
                position: number(&position),
                place: number(place),
            })
            .collect()
    }
}
