//! The kinds of instance that an epoch has, and the vectors of each (clause D4).

use super::{Bag, Move, SPLITS};
use crate::{Address, Fr, MessageRole, Response, Schema, Seq};

/// What a proof is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// Requests of the method with this number.
    Method(u8),
    /// Keys that get a record.
    Open,
    /// Absent records that go.
    Drop,
    /// Pages of a bag, each beside its form in the epoch before.
    Scan(Bag),
}

impl Part {
    /// The parts that are no method, in the order of their numbers.
    pub const OF_STATE: [Self; 4] = [
        Self::Open,
        Self::Drop,
        Self::Scan(Bag::Records),
        Self::Scan(Bag::Gaps),
    ];

    /// A name for messages. No method can have that of another part.
    pub fn name(self, schema: &Schema) -> String {
        match self {
            Self::Method(number) => match schema.method(number) {
                Ok(method) => method.name.clone(),
                Err(_) => format!("method.{number}"),
            },
            Self::Open => "audit.open".into(),
            Self::Drop => "audit.drop".into(),
            Self::Scan(Bag::Records) => "audit.records".into(),
            Self::Scan(Bag::Gaps) => "audit.gaps".into(),
        }
    }

    /// 0 and a method's number, or 1 and a place in [`Self::OF_STATE`].
    pub fn to_bytes(self) -> [u8; 2] {
        match self {
            Self::Method(number) => [0, number],
            Self::Open => [1, 0],
            Self::Drop => [1, 1],
            Self::Scan(bag) => [1, 2 + bag as u8],
        }
    }

    /// Reads what [`Self::to_bytes`] wrote, and nothing else.
    pub fn from_bytes(bytes: [u8; 2]) -> Option<Self> {
        match bytes {
            [0, number] => Some(Self::Method(number)),
            [1, place] => Self::OF_STATE.get(usize::from(place)).copied(),
            _ => None,
        }
    }
}

/// The public inputs of a request: its `seq`, its caller, the leaves that it published, and those
/// of the service's parameters.
pub fn request_inputs(seq: Seq, caller: Address, outputs: &[Fr], params: &[Fr]) -> Vec<Fr> {
    [&[seq.into(), caller.into()], outputs, params].concat()
}

/// What the schema fixes of a method's circuit, or of the open's or the drop's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// How many public inputs it has.
    pub public: usize,
    /// How much of each early vector it uses: a request's arguments and response, then the moves.
    pub early: Vec<usize>,
    /// What the moves vector holds.
    pub moves: Vec<Move>,
}

impl Shape {
    /// `accesses` is how many keys a method names. There is no shape for a scan, or for a method
    /// that the schema lacks.
    pub fn of(schema: &Schema, part: Part, accesses: usize) -> Option<Self> {
        let step = |bag, produces| Move { bag, produces };
        let (public, mut early, moves) = match part {
            Part::Method(number) => {
                let method = schema.method(number).ok()?;
                let response = [vec![Response::STATUS_BITS], method.result.widths()].concat();
                let messages = [method.arg_widths(), response];
                (
                    2 + method.output_widths().len() + schema.param_widths().len(),
                    Vec::from(messages.map(|widths| MessageRole::packing(&widths).blocks())),
                    [step(Bag::Records, false), step(Bag::Records, true)].repeat(accesses),
                )
            }
            Part::Open | Part::Drop => {
                let opens = part == Part::Open;
                let (half, record) = (step(Bag::Gaps, opens), step(Bag::Records, opens));
                let slot = [step(Bag::Gaps, !opens), half, half, record];
                (1, Vec::new(), slot.repeat(SPLITS))
            }
            Part::Scan(_) => return None,
        };
        let widths = moves.iter().map(|step| step.bag.width(&schema.layout));
        early.push(widths.sum());
        Some(Self {
            public,
            early,
            moves,
        })
    }

    /// The public inputs and the early entries that are used, which a circuit's own wires follow.
    pub fn inputs(&self) -> usize {
        self.public + self.early.iter().sum::<usize>()
    }
}
