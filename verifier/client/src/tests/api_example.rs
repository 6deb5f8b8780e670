//! Keeps the worked example of `docs/api.md` true.

use sumac_primitives::hash::Domain;
use sumac_primitives::spartan::{Point, blinding_base, commit, generators, response_blinding};
use sumac_primitives::{
    Backend, Blinding, Code, Fr, MessageRole, Response, Seq, Suite, field_to_bytes,
};
use sumac_trace::{Receipt, ServiceId, SignedRequest, SigningKey};

use super::{schema, wallet};

/// Each value of the example, by the name that the page gives it.
fn example() -> Vec<(String, String)> {
    let (caller, operator) = (
        wallet().key("alice").unwrap(),
        SigningKey::from_seed(&[1; 32]),
    );
    let (service, r) = (
        ServiceId::from_bytes([0x55; 32]),
        Blinding::from(Fr::from(42)),
    );
    let (schema, bob) = (schema(), wallet().address("bob").unwrap());
    let (_, method) = schema.method_named("transfer").unwrap();
    let args = [Code::new("USD").into(), bob.into(), Fr::from(250)];
    let result = Response::Accepted(vec![Fr::from(750)]);

    let mut values = vec![("bob".to_owned(), bob.to_string())];
    let mut show = |name: &str, bytes: &[u8]| values.push((name.to_owned(), hex::encode(bytes)));
    show("alice.seed", &caller.to_seed());
    show("alice.key", &caller.public_key().to_bytes());
    show("bob.bytes", &bob.to_bytes());
    let packing = MessageRole::packing(&method.arg_widths());
    for (at, block) in packing
        .pack(&[&[Fr::from(0)], &args[..]].concat())
        .into_iter()
        .enumerate()
    {
        show(&format!("request.block{at}"), &field_to_bytes(block));
    }
    let commitments = |suite| {
        let request = method
            .commit_request(Backend::Groth16, suite, r, &args)
            .unwrap();
        (
            request,
            method
                .commit_response(Backend::Groth16, suite, r, &[0; 32], &result)
                .unwrap(),
        )
    };
    for suite in [Suite::Mimc, Suite::Poseidon] {
        show(
            &format!("request.{suite}"),
            &commitments(suite).0.to_bytes(),
        );
        show(
            &format!("response.{suite}"),
            &commitments(suite).1.to_bytes(),
        );
    }
    let counting = |n| (1..=n).map(Fr::from).collect::<Vec<_>>();
    let widths = (1..=13u64).map(|n| Suite::Poseidon.hash(Domain::MESSAGE, &counting(n)));
    show("poseidon.sum", &field_to_bytes(widths.sum()));
    let (request, response) = commitments(Suite::Mimc);
    let signed = SignedRequest::sign(&caller, service, "transfer", request, 1000);
    let (seq, id) = (Seq::new(9).unwrap(), signed.id(service));
    show("signed", &signed.to_bytes());
    show("request.id", &id.to_bytes());
    show("operator.key", &operator.public_key().to_bytes());
    show(
        "receipt",
        &Receipt::sign(&operator, service, seq, id, response, Vec::new()).to_bytes(),
    );

    show("generator.G0", &Point::from(generators(2)[0]).to_bytes());
    show("generator.G1", &Point::from(generators(2)[1]).to_bytes());
    show("generator.H", &Point::from(blinding_base()).to_bytes());
    let point = commit(&method.pack_request(&args).unwrap(), r.into());
    show("request.point", &point.to_bytes());
    let request = method
        .commit_request(Backend::Spartan, Suite::Mimc, r, &args)
        .unwrap();
    show("request.spartan", &request.to_bytes());
    let id = SignedRequest::sign(&caller, service, "transfer", request, 1000).id(service);
    show("spartan.id", &id.to_bytes());
    let blocks = method.pack_response(&result).unwrap();
    show("response.block0", &field_to_bytes(blocks[0]));
    let blinding = response_blinding(r, &id.to_bytes(), &blocks);
    show("response.blinding", &field_to_bytes(blinding));
    show("response.point", &commit(&blocks, blinding).to_bytes());
    let response = method
        .commit_response(Backend::Spartan, Suite::Mimc, r, &id.to_bytes(), &result)
        .unwrap();
    show("response.spartan", &response.to_bytes());
    let receipt = Receipt::sign(&operator, service, seq, id, response, Vec::new());
    show("spartan.receipt", &receipt.to_bytes());
    let identity = commit(&[0.into()], 0.into());
    show("identity.point", &identity.to_bytes());
    show("identity.spartan", &identity.commitment().to_bytes());
    let long = Vec::from_iter(counting(20).into_iter().map(|n| -n));
    show("long.point", &commit(&long, -Fr::from(1)).to_bytes());
    values
}

#[test]
fn the_worked_example_is_what_the_code_computes() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/api.md"));
    // The page breaks long values into their fields.
    let page: String = page.unwrap().split_whitespace().collect();
    let mut example = example();
    example.retain(|(name, value)| !page.contains(&format!("{name}={value}")));
    assert!(example.is_empty(), "docs/api.md should show {example:#?}");
}
