//! `signatures.json`: where Ed25519's libraries differ.

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::scalar::clamp_integer;
use curve25519_dalek::{EdwardsPoint, Scalar};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::file::pin;
use crate::internal::Signature;
use crate::tests::stand_in::{CALLER, OPERATOR, key};
use crate::tests::without;
use crate::{PublicKey, Rule, SigningKey};

const MESSAGE: &[u8] = b"a message";
/// The least `y` that no point has.
const OFF_CURVE: u8 = 2;

/// The bytes of a point as they are sent, and the logarithm of its part in the prime-order group.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) bytes: [u8; 32],
    logarithm: Scalar,
}

impl Point {
    /// With that multiple of a point of order 8 added.
    pub(super) fn new(logarithm: impl Into<Scalar>, torsion: usize) -> Self {
        let logarithm = logarithm.into();
        let point = EdwardsPoint::mul_base(&logarithm) + EIGHT_TORSION[torsion];
        let bytes = point.compress().to_bytes();
        Self { bytes, logarithm }
    }

    pub(super) fn of(key: &SigningKey, torsion: usize) -> Self {
        let hash = Sha512::digest(key.to_seed());
        let secret = clamp_integer(*hash.first_chunk().unwrap());
        Self::new(Scalar::from_bytes_mod_order(secret), torsion)
    }

    /// Bytes that are signed with as if their point had small order.
    fn bare(bytes: [u8; 32]) -> Self {
        let logarithm = Scalar::ZERO;
        Self { bytes, logarithm }
    }

    pub(super) fn sign(self, r: Self, message: &[u8]) -> Signature {
        let s = r.logarithm + challenge(r, self, message) * self.logarithm;
        [r.bytes, s.to_bytes()].concat().try_into().unwrap()
    }
}

fn challenge(r: Point, key: Point, message: &[u8]) -> Scalar {
    let hash = Sha512::digest([&r.bytes, &key.bytes, message].concat());
    Scalar::from_bytes_mod_order_wide(&hash.into())
}

fn with_y(y: u8) -> Point {
    Point::bare(Scalar::from(y).to_bytes())
}

/// The encoding of `y` plus the field's modulus.
fn wrapped(y: u8) -> Point {
    let mut bytes = [0xff; 32];
    (bytes[0], bytes[31]) = (0xed + y, 0x7f);
    Point::bare(bytes)
}

/// Every encoding of a point of small order.
fn small_points() -> Vec<(String, Point)> {
    let negative = |mut point: Point| {
        point.bytes[31] |= 0x80;
        point
    };
    let canonical = (0..8).map(|n| (format!("{n} times a point of order 8"), Point::new(0u8, n)));
    let others = [
        ("the identity, x negative", negative(with_y(1))),
        ("of order 2, x negative", negative(Point::new(0u8, 4))),
        ("of order 4, y not reduced", wrapped(0)),
        (
            "of order 4, y not reduced, x negative",
            negative(wrapped(0)),
        ),
        ("the identity, y not reduced", wrapped(1)),
        (
            "the identity, y not reduced, x negative",
            negative(wrapped(1)),
        ),
    ];
    let others = others.map(|(what, point)| (what.to_owned(), point));
    canonical.chain(others).collect()
}

fn verifies(key: Point, message: &[u8], signature: &Signature) -> bool {
    PublicKey::from_bytes(key.bytes).is_ok_and(|key| key.signed(message, signature))
}

fn case(why: &str, key: Point, message: &[u8], signature: Signature, intended: bool) -> Value {
    let valid = verifies(key, message, &signature);
    assert_eq!(valid, intended, "{why}");
    json!({
        "why": why,
        "key": hex::encode(key.bytes),
        "message": hex::encode(message),
        "signature": hex::encode(signature),
        "valid": valid,
    })
}

/// `s` plus the group's order.
fn unreduced(mut signature: Signature) -> Signature {
    let mut carry = 1;
    for (byte, more) in signature[32..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
        [*byte, carry] = (u16::from(*byte) + u16::from(more) + u16::from(carry)).to_le_bytes();
    }
    signature
}

fn ordinary() -> Vec<Value> {
    let signer = key(CALLER);
    let (own, good) = (Point::of(&signer, 0), signer.sign(MESSAGE));
    let flipped = |at: usize, bit: u8| {
        let mut signature = good;
        signature[at] ^= bit;
        signature
    };
    let bad = |why, signature| case(why, own, MESSAGE, signature, false);
    vec![
        case("an ordinary signature", own, MESSAGE, good, true),
        case("an empty message", own, b"", signer.sign(b""), true),
        case("another message", own, b"a massage", good, false),
        bad("another signer", key(OPERATOR).sign(MESSAGE)),
        bad("R is negated", flipped(31, 0x80)),
        bad("s is off by one", flipped(32, 1)),
        bad("s has its top bit set", flipped(63, 0x80)),
        bad("s is not reduced", unreduced(good)),
        bad("only zeros", [0; 64]),
    ]
}

fn small_orders() -> Vec<Value> {
    let own = Point::of(&key(CALLER), 0);
    let both = |(what, point): (String, Point)| {
        let anyones = point.sign(Point::new(5u8, 0), MESSAGE);
        assert!(without(Rule::StrongKey, || verifies(
            point, MESSAGE, &anyones
        )));
        let signature = own.sign(point, MESSAGE);
        [
            case(
                &format!("the key is {what}"),
                point,
                MESSAGE,
                anyones,
                false,
            ),
            case(&format!("R is {what}"), own, MESSAGE, signature, true),
        ]
    };
    small_points().into_iter().flat_map(both).collect()
}

fn torsion_parts() -> Vec<Value> {
    let parts = [
        ("R has a part of order 8", 1, 0),
        ("R has a part of order 2", 4, 0),
        ("the key has a part of order 8", 0, 1),
        ("the key has a part of order 2", 0, 4),
        ("R and the key have parts of order 8", 3, 5),
    ];
    let cofactored = |(what, of_r, of_key): (&str, usize, usize)| {
        let own = Point::of(&key(CALLER), of_key);
        let is_left_over = |r: &Point| {
            let rest = EIGHT_TORSION[of_r] + challenge(*r, own, MESSAGE) * EIGHT_TORSION[of_key];
            rest != EIGHT_TORSION[0]
        };
        let r = (1..=u8::MAX)
            .map(|n| Point::new(n, of_r))
            .find(is_left_over);
        let why = format!("{what}, and only the equation times 8 holds");
        case(&why, own, MESSAGE, own.sign(r.unwrap(), MESSAGE), true)
    };
    parts.map(cofactored).into()
}

fn bad_encodings() -> Vec<Value> {
    let (own, r) = (Point::of(&key(CALLER), 0), Point::new(5u8, 0));
    let (off, large) = (with_y(OFF_CURVE), wrapped(3));
    assert!(CompressedEdwardsY(off.bytes).decompress().is_none());
    assert!(CompressedEdwardsY(large.bytes).decompress().is_some());
    let mut rehashed = own.sign(with_y(1), MESSAGE);
    rehashed[..32].copy_from_slice(&wrapped(1).bytes);
    let bad = |why, key: Point, r| case(why, key, MESSAGE, key.sign(r, MESSAGE), false);
    let why = "R is not canonical, and was hashed as if it were";
    vec![
        bad("the key is off the curve", off, r),
        bad("R is off the curve", own, off),
        bad("the key has large order, y not reduced", large, r),
        case(why, own, MESSAGE, rehashed, false),
    ]
}

#[test]
fn the_shared_signatures_are_judged_as_the_verifier_judges_them() {
    let cases = [ordinary(), small_orders(), torsion_parts(), bad_encodings()];
    pin("signatures.json", &json!({"cases": cases.concat()}));
}
