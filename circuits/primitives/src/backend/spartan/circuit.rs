//! The circuits as a release holds them, and the rows that a verifier adds (clauses D3 and D5).
//!
//! No row of a release can depend on a challenge, and no release can say what a weight is.

use ark_ff::Field;
use serde::{Deserialize, Serialize};

use super::{Bag, Form, MAX_LENGTH, Part, Place, R1cs, Seed, Shape, moves, scan};
use crate::error::ensure;
use crate::{Error, Fr, Schema};

/// The most wires of one instance. It bounds the rows of the bits, and a release's size the others.
const MAX_WIRES: u32 = 1 << 20;

/// A column, and the place of its coefficient in [`Circuits::coefficients`]. The columns are the
/// constant, the [inputs](Shape::inputs), and then the circuit's own wires.
pub type Term = (u32, u32);

/// The rows of a method, or of the open or the drop, that are the same in every epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Circuit {
    /// How many keys a method names, whether or not a request uses them. 0 for the other two.
    pub accesses: u16,
    /// How many wires it has of its own.
    pub wires: u32,
    /// How many of those, the last, must be 0 or 1. Their rows are not listed.
    pub bits: u32,
    /// `[a, b, c]` for each other row `a·b = c`.
    pub rows: Vec<[Vec<Term>; 3]>,
}

/// Every circuit of a program. What comes from outside must pass [`Self::validate`] first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Circuits {
    /// The coefficients of all terms.
    pub coefficients: Vec<Fr>,
    /// Each method's circuit, then the open's and the drop's.
    pub list: Vec<Circuit>,
}

/// One instance's values, as far as they do not depend on the challenges.
#[derive(Clone, PartialEq, Eq)]
pub struct Assignment {
    /// Its early vectors.
    pub early: Vec<Vec<Fr>>,
    /// Its circuit's own wires.
    pub wires: Vec<Fr>,
}

impl Circuits {
    /// The parts that have a circuit in a release of this schema, in the order of [`Self::list`].
    pub fn parts(schema: &Schema) -> impl Iterator<Item = Part> + use<> {
        let methods = (0..=u8::MAX).take(schema.methods.len());
        methods.map(Part::Method).chain([Part::Open, Part::Drop])
    }

    /// A part's circuit and its shape. A scan has neither.
    pub fn get(&self, schema: &Schema, part: Part) -> Option<(&Circuit, Shape)> {
        let circuit = self
            .list
            .get(Self::parts(schema).position(|p| p == part)?)?;
        Some((circuit, Shape::of(schema, part, circuit.accesses.into())?))
    }

    /// Checks that every vector fits, and that every term names a column and a coefficient.
    pub fn validate(&self, schema: &Schema) -> Result<(), Error> {
        let parts = Self::parts(schema).filter_map(|part| Some((part, self.get(schema, part)?)));
        for (part, (circuit, shape)) in parts {
            let name = part.name(schema);
            ensure(shape.early.iter().all(|used| *used <= MAX_LENGTH), || {
                let most = MAX_LENGTH / (2 * Bag::Records.width(&schema.layout));
                format!("`{name}` names over {most} keys, the most for records of this size")
            })?;
            ensure(circuit.wires <= MAX_WIRES, || {
                format!("`{name}` has over {MAX_WIRES} wires")
            })?;
            let columns = 1 + shape.inputs() + circuit.wires as usize;
            let is_known = |&(column, coefficient): &Term| {
                (column as usize) < columns && (coefficient as usize) < self.coefficients.len()
            };
            let mut terms = circuit.rows.iter().flatten().flatten();
            ensure(circuit.bits <= circuit.wires && terms.all(is_known), || {
                format!("`{name}` uses a wire or a coefficient that it does not have")
            })?;
        }
        Ok(())
    }

    /// How many late vectors an instance of `part` has, if there is such a part.
    pub fn late(&self, schema: &Schema, part: Part) -> Option<usize> {
        if let Part::Scan(_) = part {
            return Some(1);
        }
        let (circuit, shape) = self.get(schema, part)?;
        Some(circuit.late_vectors(&shape).0)
    }

    /// All that an instance of `part` must satisfy in the epoch of `seed`, if there is such a part.
    pub fn r1cs(&self, schema: &Schema, part: Part, seed: Seed) -> Option<R1cs> {
        if let Part::Scan(bag) = part {
            return Some(scan::r1cs(&schema.layout, bag, seed));
        }
        let (circuit, shape) = self.get(schema, part)?;
        let ((late, length), early) = (circuit.late_vectors(&shape), shape.early.len());
        let late_place = |index: usize| Place::new(1 + early + index / length, index % length);
        let inputs = [1 + shape.public].into_iter().chain(shape.early.clone());
        let places: Vec<Place> = (inputs.enumerate())
            .flat_map(|(vector, used)| (0..used).map(move |at| Place::new(vector, at)))
            .chain(
                (shape.moves.len()..)
                    .take(circuit.wires as usize)
                    .map(late_place),
            )
            .collect();

        let term = |&(column, coefficient): &Term| {
            let coefficient = self.coefficients[coefficient as usize];
            (places[column as usize], coefficient)
        };
        let form = |terms: &Vec<Term>| -> Form { terms.iter().map(term).collect() };
        let listed = circuit.rows.iter().map(|row| row.each_ref().map(form));
        let bits = places[places.len() - circuit.bits as usize..].iter();
        let bits = bits.map(|bit| std::array::from_fn(|_| vec![(*bit, Fr::ONE)]));
        let mut rows: Vec<[Form; 3]> = listed.chain(bits).collect();

        // D3: `w·(γ − f) = f`, over the moves vector alone.
        let challenges = Bag::ALL.map(|bag| seed.challenges(bag));
        let (mut output, mut start) = (Vec::new(), 0);
        for (index, step) in shape.moves.iter().enumerate() {
            let (challenges, width) = (
                challenges[step.bag as usize],
                step.bag.width(&schema.layout),
            );
            let (weight, entry) = (late_place(index), Place::new(early, start));
            rows.push([
                vec![(weight, Fr::ONE)],
                challenges.denominator(entry, width),
                challenges.form(Fr::ONE, entry, width),
            ]);
            output.push((weight, step.sign()));
            start += width;
        }
        // D5: the arguments and the response hold nothing that the circuit does not see.
        for (vector, &used) in (1..early).zip(&shape.early) {
            let rest = challenges[0].form(Fr::ONE, Place::new(vector, used), length - used);
            rows.push([rest, vec![(Place::ONE, Fr::ONE)], Form::new()]);
        }
        Some(R1cs {
            public: shape.public,
            early,
            late,
            length,
            rows,
            output,
        })
    }
}

impl Circuit {
    /// How many vectors the moves' weights and the wires fill, and the length of all vectors.
    fn late_vectors(&self, shape: &Shape) -> (usize, usize) {
        let entries = shape.moves.len() + self.wires as usize;
        let longest = shape.early.iter().fold(entries, |a, b| a.max(*b));
        let length = longest.next_power_of_two().min(MAX_LENGTH);
        (entries.div_ceil(length), length)
    }

    /// An instance's vectors in the epoch of `seed`: the early ones, and then the late ones.
    pub fn vectors(
        &self,
        schema: &Schema,
        shape: &Shape,
        seed: Seed,
        assignment: Assignment,
    ) -> Vec<Vec<Fr>> {
        let mut vectors = assignment.early;
        let entries = vectors.last().map_or(&[][..], Vec::as_slice);
        let mut late = moves::weights(&schema.layout, seed, &shape.moves, entries);
        late.extend(assignment.wires);
        vectors.extend(late.chunks(self.late_vectors(shape).1).map(<[Fr]>::to_vec));
        vectors
    }
}
