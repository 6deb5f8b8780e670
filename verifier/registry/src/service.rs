//! The entry in which a Sumac service publishes its closes.

use sumac_trace::internal::Binding;
use sumac_trace::{Genesis, PublicKey, ServiceId};

use crate::entry::{Descriptor, Groups};
use crate::update::{Action, Change, Update};

impl Descriptor {
    /// The entry in which the service of `genesis` publishes its closes. A [`Reader`](crate::Reader)
    /// of it gives the [heads](crate::Reader::heads) that the service's trace is held against.
    pub fn of_service(genesis: &Genesis) -> Self {
        let floor = genesis.header().binding.map_or(0, |binding| binding.floor);
        service_entry(genesis.id(), genesis.governor(), floor)
    }
}

/// The entry of a service whose genesis has `governor`. One that names no registry has floor 0.
pub fn service_entry(service: ServiceId, governor: PublicKey, floor: u64) -> Descriptor {
    Descriptor {
        floor,
        name: service.to_bytes(),
        groups: governor.into(),
    }
}

/// The recall, not yet approved, that makes `operator` the writer. `amendment` is the number of the
/// one that brings that key in, or 0 for the genesis's. It depends on nothing in the registry.
pub fn appointment(
    (service, governor): (ServiceId, PublicKey),
    Binding { registry, floor }: Binding,
    (amendment, operator): (u32, PublicKey),
) -> Update {
    let recall = Action::Recall {
        term: u64::from(amendment) + 1,
        groups: Groups {
            writers: operator.into(),
            keepers: governor.into(),
        },
    };
    let change = Change::new(
        registry,
        &service_entry(service, governor, floor),
        None,
        recall,
    );
    Update::new(u64::MAX, [change]).expect("one recall is within every limit")
}
